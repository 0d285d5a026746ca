// Stacks, and a switch between them that makes no system call. x86-64 only.
#pragma once

#include <cstddef>
#include <vector>

// Saves the caller's stack pointer in `*save` and resumes the one in `resume`.
extern "C" void switch_fiber(void** save, void* resume);

// The stacks of one launch, borrowed from a pool that the whole process shares.
class Stacks {
    // Each is the address of a stack's top.
    std::vector<void*> idle;

public:
    Stacks();
    ~Stacks();
    void* take();
    void give_back(void* top) { idle.push_back(top); }
};

// A stack pointer at which `switch_fiber` starts `entry`, which must not return.
void* prepare_fiber(void* top, void (*entry)());
