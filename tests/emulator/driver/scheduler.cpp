// Runs a grid's threads as fibers.
//
// A fiber runs one thread after another until one has to wait, so a kernel with no barrier costs a call per thread.
// The order is as unkind as CUDA allows, to expose missing barriers: a thread runs until it must wait, a warp runs as
// far ahead of the others as it can, and every other block takes its threads in descending order.
//
// The blocks of an ordinary launch run one after another. Those of a cooperative launch take turns whenever all of a
// block's threads wait or sleep, and their `__shared__` variables are copied out and in at each turn.
#include "scheduler.h"

#include <signal.h>

#include <algorithm>
#include <utility>

#include "driver.h"
#include "fiber.h"

using __emulator::WarpOp;
using __emulator::WarpRequest;

namespace {

constexpr unsigned WARP = 32;
// A grid that sleeps this often while no thread ends or passes a block barrier will never finish.
constexpr unsigned MAX_FRUITLESS_SLEEPS = 10'000'000;

struct Thread {
    void* stack_pointer;
    bool at_barrier;
    WarpRequest request;
    long long result;
};

// Sets of lanes.
struct Warp {
    unsigned alive, waiting;
};

unsigned lowest(unsigned lanes) { return __builtin_ctz(lanes); }

// The lane that `lane` reads in a shuffle.
unsigned shuffle_source(const WarpRequest& request, unsigned lane) {
    unsigned first = lane & -request.width, last = first + request.width - 1, operand = request.operand % WARP;
    switch (request.op) {
        case WarpOp::ShuffleUp: return lane >= first + operand ? lane - operand : lane;
        case WarpOp::ShuffleDown: return lane + operand <= last ? lane + operand : lane;
        case WarpOp::ShuffleXor: return (lane ^ operand) <= last ? lane ^ operand : lane;
        default: return first + operand % request.width;
    }
}

// The result of a vote or reduction, which is the same for all of `lanes`.
long long combine(WarpOp op, const Thread* warp, unsigned lanes) {
    auto contribution = [&](unsigned lane) -> long long {
        long long value = warp[lane].request.value;
        return op == WarpOp::Ballot ? unsigned(value != 0) << lane : op == WarpOp::All ? value != 0 : value;
    };
    long long total = contribution(lowest(lanes));
    while (lanes &= lanes - 1) {
        long long value = contribution(lowest(lanes));
        switch (op) {
            case WarpOp::Add: total += value; break;
            case WarpOp::Min: total = std::min(total, value); break;
            case WarpOp::Max: total = std::max(total, value); break;
            case WarpOp::Xor: total ^= value; break;
            case WarpOp::All:
            case WarpOp::And: total &= value; break;
            default: total |= value;
        }
    }
    return total;
}

[[noreturn]] void fail(const char* what, const char* file = nullptr, unsigned line = 0);

struct Block {
    unsigned index, size, started, alive, at_barrier, votes;
    bool descending;
    std::vector<Thread> threads;
    Warp warps[MAX_THREADS_PER_BLOCK / WARP];
    // The last of `ready` runs next.
    std::vector<unsigned> ready, sleeping;
    std::vector<char> saved_shared;

    void reset(const Grid& grid, unsigned block_index) {
        index = block_index;
        size = alive = grid.threads;
        started = at_barrier = votes = 0;
        descending = (index + grid.serial) % 2;
        threads.resize(size);
        for (unsigned first = 0; first < size; first += WARP) {
            warps[first / WARP] = {size - first >= WARP ? ~0u : (1u << (size - first)) - 1, 0};
        }
    }

    unsigned in_order(unsigned position, unsigned count) const { return descending ? count - 1 - position : position; }

    // Releases the barrier if every thread that has not ended is at it.
    bool try_barrier() {
        if (at_barrier == 0 || at_barrier != alive) return false;
        for (unsigned position = size; position-- > 0;) {
            unsigned id = in_order(position, size);
            if (!threads[id].at_barrier) continue;
            threads[id].at_barrier = false;
            threads[id].result = votes;
            ready.push_back(id);
        }
        at_barrier = votes = 0;
        return true;
    }

    // Completes the operation at which thread `id` waits, if every lane in its mask that has not ended is there too.
    void try_warp_operation(unsigned id) {
        Warp& warp = warps[id / WARP];
        Thread* lane_threads = &threads[id / WARP * WARP];
        const WarpRequest& request = threads[id].request;
        unsigned lanes = request.mask & warp.alive;
        if ((warp.waiting & lanes) != lanes) return;
        for (unsigned rest = lanes; rest; rest &= rest - 1) {
            const WarpRequest& other = lane_threads[lowest(rest)].request;
            if (other.mask != request.mask || other.op != request.op) return;
        }
        bool shuffles = request.op >= WarpOp::Shuffle && request.op <= WarpOp::ShuffleXor;
        long long total = shuffles ? 0 : combine(request.op, lane_threads, lanes);
        for (unsigned position = WARP; position-- > 0;) {
            unsigned lane = in_order(position, WARP);
            if (!(lanes >> lane & 1)) continue;
            Thread& thread = lane_threads[lane];
            thread.result = total;
            if (shuffles) {
                unsigned source = shuffle_source(thread.request, lane);
                thread.result = lanes >> source & 1 ? lane_threads[source].request.value : GARBAGE * (~0ull / 255);
            }
            ready.push_back(id / WARP * WARP + lane);
        }
        warp.waiting &= ~lanes;
    }

    // A thread that has ended no longer holds up any barrier.
    void end_thread(unsigned id) {
        Warp& warp = warps[id / WARP];
        alive--;
        warp.alive &= ~(1u << id % WARP);
        for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting) {
            try_warp_operation(id / WARP * WARP + lowest(rest));
        }
        try_barrier();
    }

    [[noreturn]] void report_deadlock(__emulator::Module& module) const {
        auto stuck = std::find_if(warps, warps + (size - 1) / WARP, [](Warp warp) { return warp.waiting; });
        unsigned id = module.thread_index.x = (stuck - warps) * WARP + lowest(stuck->waiting);
        char what[200];
        snprintf(what, sizeof what, "deadlock: a warp operation with mask %#x waits for lanes that never reach it "
                 "(%u threads are at __syncthreads)", threads[id].request.mask, at_barrier);
        fail(what);
    }
};

struct Scheduler {
    const Grid& grid;
    __emulator::Module& module = *grid.module;
    Stacks stacks{};
    Block* block = nullptr;
    void* stack_pointer = nullptr;
    void* newest_stack = nullptr;
    unsigned fruitless_sleeps = 0;

    unsigned current() const { return module.thread_index.x; }
    void* next_fiber();

    long long wait() {
        Thread& thread = block->threads[current()];
        // The thread may be its own successor, and has no saved stack pointer yet.
        if (!block->ready.empty() && block->ready.back() == current()) {
            block->ready.pop_back();
        } else {
            switch_fiber(&thread.stack_pointer, next_fiber());
        }
        return thread.result;
    }

    // Runs `turn` until all its threads have ended, wait or sleep.
    void take_turn(Block& turn) {
        block = &turn;
        module.block_index.x = turn.index;
        turn.ready.assign(turn.sleeping.rbegin(), turn.sleeping.rend());
        turn.sleeping.clear();
        switch_fiber(&stack_pointer, next_fiber());
        if (turn.alive > 0 && turn.sleeping.empty()) turn.report_deadlock(module);
    }

    void run_in_sequence() {
        Block only;
        for (unsigned index = 0; index < grid.blocks; index++) {
            only.reset(grid, index);
            std::fill(module.shared_begin, module.shared_end, GARBAGE);
            while (only.alive > 0) take_turn(only);
        }
    }

    void run_together() {
        std::vector<Block> blocks(grid.blocks);
        for (unsigned i = 0; i < grid.blocks; i++) {
            blocks[i].reset(grid, grid.serial / 2 % 2 ? grid.blocks - 1 - i : i);
            blocks[i].saved_shared.assign(module.shared_end - module.shared_begin, GARBAGE);
        }
        for (bool unfinished = true; std::exchange(unfinished, false);) {
            for (Block& turn : blocks) {
                if (turn.alive == 0) continue;
                std::copy(turn.saved_shared.begin(), turn.saved_shared.end(), module.shared_begin);
                take_turn(turn);
                turn.saved_shared.assign(module.shared_begin, module.shared_end);
                unfinished |= turn.alive > 0;
            }
        }
    }
};

thread_local Scheduler* running;

void fiber_main() {
    Scheduler& scheduler = *running;
    Block& block = *scheduler.block;
    void* stack = scheduler.newest_stack;
    do {
        unsigned id = scheduler.module.thread_index.x = block.in_order(block.started++, block.size);
        scheduler.grid.kernel->run_thread(scheduler.grid.parameters);
        block.end_thread(id);
    } while (block.ready.empty() && block.started < block.size);
    scheduler.fruitless_sleeps = 0;
    void* next = scheduler.next_fiber();
    scheduler.stacks.give_back(stack);
    void* abandoned;
    switch_fiber(&abandoned, next);
}

// A ready thread, else a new fiber for the threads not yet started, else `take_turn`.
void* Scheduler::next_fiber() {
    if (!block->ready.empty()) {
        module.thread_index.x = block->ready.back();
        block->ready.pop_back();
        return block->threads[current()].stack_pointer;
    }
    if (block->started == block->size) return stack_pointer;
    newest_stack = stacks.take();
    return prepare_fiber(newest_stack, fiber_main);
}

void fail(const char* what, const char* file, unsigned line) {
    std::string place = file ? " at " + std::string(file) + ":" + std::to_string(line) : "";
    die("kernel %s, block %u, thread %u: %s%s", running->grid.kernel->name, running->block->index, running->current(),
        what, place.c_str());
}

unsigned sync_block(bool predicate) {
    Block& block = *running->block;
    block.threads[running->current()].at_barrier = true;
    block.at_barrier++;
    block.votes += predicate;
    if (block.try_barrier()) running->fruitless_sleeps = 0;
    return running->wait();
}

long long sync_warp(WarpRequest request) {
    Block& block = *running->block;
    unsigned id = running->current(), lane = 1u << id % WARP;
    if (!(request.mask & lane)) fail("a warp operation whose mask leaves out the calling lane");
    if (request.width > WARP || __builtin_popcount(request.width) != 1) fail("a shuffle of an invalid width");
    block.threads[id].request = request;
    block.warps[id / WARP].waiting |= lane;
    block.try_warp_operation(id);
    return running->wait();
}

void sleep_thread() {
    if (++running->fruitless_sleeps > MAX_FRUITLESS_SLEEPS) fail("deadlock: a spin loop that nothing ends");
    running->block->sleeping.push_back(running->current());
    running->wait();
}

const __emulator::Services services = {sync_block, sync_warp, sleep_thread, fail};

struct sigaction previous_handler;

// A fault outside a kernel happens again on return, and goes to the handler that was there before.
void on_segmentation_fault(int) {
    if (running) fail("an illegal address, or a stack overflow");
    sigaction(SIGSEGV, &previous_handler, nullptr);
}

bool install_fault_handler() {
    struct sigaction action = {};
    action.sa_handler = on_segmentation_fault;
    action.sa_flags = SA_ONSTACK;
    return sigaction(SIGSEGV, &action, &previous_handler) == 0;
}

}  // namespace

void run_grid(const Grid& grid) {
    [[maybe_unused]] static bool installed = install_fault_handler();
    grid.module->services = &services;
    grid.module->block_size = {grid.threads, 1, 1};
    grid.module->grid_size = {grid.blocks, 1, 1};
    Scheduler scheduler{grid};
    running = &scheduler;
    grid.cooperative ? scheduler.run_together() : scheduler.run_in_sequence();
    running = nullptr;
}
