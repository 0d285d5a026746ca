#include "fiber.h"

#include <sys/mman.h>

#include <mutex>

#include "../common.h"

asm(R"(
    .pushsection .text
    .globl switch_fiber
    .hidden switch_fiber
    .type switch_fiber, @function
switch_fiber:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace {

constexpr size_t STACK_BYTES = 256 << 10, GUARD_BYTES = 4096, SAVED_REGISTERS = 6;

std::mutex pool_lock;
auto& pool = *new std::vector<std::vector<void*>>;

}  // namespace

Stacks::Stacks() {
    std::lock_guard held(pool_lock);
    if (pool.empty()) return;
    idle = std::move(pool.back());
    pool.pop_back();
}

Stacks::~Stacks() {
    std::lock_guard held(pool_lock);
    pool.push_back(std::move(idle));
}

void* Stacks::take() {
    if (!idle.empty()) {
        void* top = idle.back();
        idle.pop_back();
        return top;
    }
    void* base = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) die("cannot map a thread's stack: %m");
    mprotect(base, GUARD_BYTES, PROT_NONE);
    // Tops at different offsets in their pages do not evict each other from the cache.
    static std::atomic<size_t> made;
    return static_cast<char*>(base) + STACK_BYTES - made++ % 16 * 192;
}

void* prepare_fiber(void* top, void (*entry)()) {
    void** stack = static_cast<void**>(top);
    *--stack = nullptr;  // The return address of `entry`, which aligns its frame.
    *--stack = reinterpret_cast<void*>(entry);
    return stack - SAVED_REGISTERS;
}
