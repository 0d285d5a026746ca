// Modules, functions and launches.
#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "driver.h"
#include "scheduler.h"

namespace {

struct LoadedModule;

struct Function {
    LoadedModule* module;
    const __emulator::Kernel* kernel;
    unsigned most_dynamic_shared_bytes = 48 << 10;
};

struct LoadedModule {
    Context* context;
    void* library;
    __emulator::Module* state;
    std::vector<Function> functions;
    // A module has one `threadIdx` and one set of `__shared__` variables, so it runs one launch at a time.
    std::mutex running;
    unsigned launches = 0;
};

struct LaunchAttribute {
    enum Id { COOPERATIVE = 2, PROGRAMMATIC_STREAM_SERIALIZATION = 6 } id;
    alignas(8) int value[16];
};

struct LaunchConfig {
    __emulator::Index grid, block;
    unsigned dynamic_shared_bytes;
    Stream* stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
};

std::string decode_ptx(const char* text) {
    auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    std::string bytes;
    for (; text[0] && text[1]; text += 2) bytes += char(digit(text[0]) << 4 | digit(text[1]));
    return bytes;
}

// The caller gives no length, but the section headers end the file.
std::string copy_elf(const char* image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return std::string(image, header.e_shoff + header.e_shnum * header.e_shentsize);
}

Result runs_here(const __emulator::Module& module, bool is_ptx) {
    auto [major, minor] = settings().capability;
    if (module.architecture > major * 10 + minor) return NO_BINARY_FOR_GPU;
    if (is_ptx) return module.nvrtc_version > settings().driver.number() ? UNSUPPORTED_PTX_VERSION : SUCCESS;
    if (module.architecture / 10 != major) return NO_BINARY_FOR_GPU;
    return module.nvrtc_version / 1000 > settings().driver.major ? INVALID_IMAGE : SUCCESS;
}

// Visits each word of the parameters that points into device memory.
template <class Visit>
void for_each_pointer(const __emulator::Kernel& kernel, void** parameters, Visit visit) {
    for (size_t i = 0; kernel.parameter_sizes[i]; i++) {
        for (size_t offset = 0; offset + sizeof(char*) <= kernel.parameter_sizes[i]; offset += sizeof(char*)) {
            char* pointer;
            memcpy(&pointer, static_cast<char*>(parameters[i]) + offset, sizeof pointer);
            if (Context* owner = owner_of(uintptr_t(pointer))) visit(pointer, *owner);
        }
    }
}

// The driver copies parameters, so the caller's need not be aligned.
struct AlignedParameters {
    struct alignas(64) Line {
        char bytes[64];
    };
    std::vector<std::vector<Line>> storage;
    std::vector<void*> pointers;

    AlignedParameters(const __emulator::Kernel& kernel, void** parameters) {
        for (size_t i = 0; size_t size = kernel.parameter_sizes[i]; i++) {
            pointers.push_back(memcpy(storage.emplace_back(size / sizeof(Line) + 1).data(), parameters[i], size));
        }
    }
};

Result launch(Function* function, const LaunchConfig& config, bool cooperative, void** parameters) {
    TRY(usable(config.stream));
    LoadedModule* module = function->module;
    const __emulator::Kernel* kernel = function->kernel;
    __emulator::Index grid = config.grid, block = config.block;
    if (module->context != current_context()) return INVALID_HANDLE;
    if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1) die("%s: only 1-D launches are emulated", kernel->name);
    if (config.dynamic_shared_bytes > function->most_dynamic_shared_bytes) return INVALID_VALUE;
    if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > kernel->max_threads) return INVALID_VALUE;
    unsigned resident = settings().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    if (cooperative && grid.x > resident) return COOPERATIVE_LAUNCH_TOO_LARGE;
    for_each_pointer(*kernel, parameters, [&](char*, Context& owner) {
        if (&owner != current_context()) {
            die("%s on device %d was passed memory of device %d", function->kernel->name, current_context()->ordinal(),
                owner.ordinal());
        }
    });

    uint64_t number = ++counters.launches;
    if (number == settings().lose_context_at_launch) return module->context->lost = true, SUCCESS;
    AlignedParameters aligned(*kernel, parameters);
    std::lock_guard held(module->running);
    run_grid({module->state, kernel, aligned.pointers.data(), grid.x, block.x, cooperative, module->launches++});
    if (number == settings().flip_after_launch) {
        uint64_t seen = 0;
        for_each_pointer(*kernel, parameters, [&](char* pointer, Context&) {
            if (++seen == settings().flip_pointer) *pointer ^= 1;
        });
    }
    return SUCCESS;
}

}  // namespace

EXPORT Result cuModuleLoadData(LoadedModule** out, const char* image) {
    TRY(usable());
    bool is_ptx = strncmp(image, PTX_HEADER, strlen(PTX_HEADER)) == 0;
    if (!is_ptx && strncmp(image, ELFMAG, SELFMAG) != 0) return INVALID_IMAGE;
    TemporaryFile file(is_ptx ? decode_ptx(image + strlen(PTX_HEADER)) : copy_elf(image));
    void* library = dlopen(file.path.c_str(), RTLD_NOW);
    if (!library) return INVALID_IMAGE;
    auto* state = static_cast<__emulator::Module*>(dlsym(library, "__emulator_module"));
    if (Result result = state ? runs_here(*state, is_ptx) : INVALID_IMAGE) return dlclose(library), result;
    auto* module = new LoadedModule{current_context(), library, state, {}, {}};
    for (auto* kernel = state->kernels; kernel->name; kernel++) module->functions.push_back({module, kernel});
    return *out = module, SUCCESS;
}

EXPORT Result cuModuleLoadDataEx(LoadedModule** out, const char* image, unsigned, void*, void*) {
    return cuModuleLoadData(out, image);
}

EXPORT Result cuModuleUnload(LoadedModule* module) {
    TRY(usable());
    dlclose(module->library);
    delete module;
    return SUCCESS;
}

EXPORT Result cuModuleGetFunction(Function** out, LoadedModule* module, const char* name) {
    TRY(usable());
    for (Function& function : module->functions) {
        if (strcmp(function.kernel->name, name) == 0) return *out = &function, SUCCESS;
    }
    return NOT_FOUND;
}

EXPORT Result cuFuncGetAttribute(int* value, int attribute, Function* function) {
    enum { MAX_THREADS, SHARED_BYTES, CONSTANT_BYTES, LOCAL_BYTES, REGISTERS, PTX_VERSION, BINARY_VERSION };
    const __emulator::Module& module = *function->module->state;
    switch (attribute) {
        case MAX_THREADS: *value = function->kernel->max_threads; break;
        case SHARED_BYTES: *value = module.shared_end - module.shared_begin; break;
        case CONSTANT_BYTES:
        case LOCAL_BYTES: *value = 0; break;
        case REGISTERS: *value = 32; break;
        case PTX_VERSION:
        case BINARY_VERSION: *value = module.architecture; break;
        default: die("function attribute %d is not emulated", attribute);
    }
    return usable();
}
EXPORT Result cuFuncSetAttribute(Function* function, int attribute, int value) {
    enum { MAX_DYNAMIC_SHARED_BYTES = 8 };
    if (attribute == MAX_DYNAMIC_SHARED_BYTES) function->most_dynamic_shared_bytes = value;
    return usable();
}
EXPORT Result cuFuncSetCacheConfig(Function*, int) { return usable(); }

EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function, unsigned threads, size_t) {
    return *blocks = threads <= function->kernel->max_threads ? BLOCKS_PER_MULTIPROCESSOR : 0, usable();
}

EXPORT Result cuOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Function* function, void*, size_t,
                                               unsigned limit) {
    *blocks = settings().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    *threads = std::min(function->kernel->max_threads, limit ? limit : MAX_THREADS_PER_BLOCK);
    return usable();
}

EXPORT Result cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                             unsigned block_y, unsigned block_z, unsigned shared, Stream* stream, void** parameters,
                             void** extra) {
    if (extra) die("cuLaunchKernel: `extra` is not emulated");
    LaunchConfig config{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, nullptr, 0};
    return launch(function, config, false, parameters);
}

EXPORT Result cuLaunchCooperativeKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                        Stream* stream, void** parameters) {
    LaunchConfig config{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, nullptr, 0};
    return launch(function, config, true, parameters);
}

EXPORT Result cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** parameters, void** extra) {
    if (extra) die("cuLaunchKernelEx: `extra` is not emulated");
    bool cooperative = false;
    for (unsigned i = 0; i < config->attribute_count; i++) {
        const LaunchAttribute& attribute = config->attributes[i];
        switch (attribute.id) {
            case LaunchAttribute::COOPERATIVE: cooperative = attribute.value[0]; break;
            case LaunchAttribute::PROGRAMMATIC_STREAM_SERIALIZATION:
                if (attribute.value[0] && settings().capability.major < 9) return NOT_SUPPORTED;
                break;
            default: die("launch attribute %d is not emulated", attribute.id);
        }
    }
    return launch(function, *config, cooperative, parameters);
}
