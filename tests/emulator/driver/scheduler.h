#pragma once

#include "../device/module.h"

struct Grid {
    __emulator::Module* module;
    const __emulator::Kernel* kernel;
    void** parameters;
    unsigned blocks, threads;
    bool cooperative;
    // Varies the order of the threads from one launch to the next.
    unsigned serial;
};

// Runs every thread of the grid on the calling thread. Aborts with a message if the kernel misbehaves.
void run_grid(const Grid& grid);
