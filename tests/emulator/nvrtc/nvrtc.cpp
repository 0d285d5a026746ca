// The stand-in NVRTC. It compiles CUDA C with g++ into a shared object, and calls that the CUBIN.
#include <dlfcn.h>
#include <glob.h>
#include <regex.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "../common.h"

namespace {

enum Result { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
    std::string source, name, log, cubin, ptx;
};

// NVIDIA's library, which judges each source first when EMULATOR_REAL_NVRTC names it.
class RealNvrtc {
    void* library;

    template <class... Arguments>
    int call(const char* name, Arguments... arguments) const {
        return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
    }

    explicit RealNvrtc(const std::string& path) {
        // NVRTC 13 does not look beside itself for its built-ins.
        glob_t builtins;
        if (glob((path.substr(0, path.rfind('/')) + "/libnvrtc-builtins.so.*").c_str(), 0, nullptr, &builtins) == 0) {
            dlopen(builtins.gl_pathv[0], RTLD_NOW);
            globfree(&builtins);
        }
        library = dlopen(path.c_str(), RTLD_NOW);
        if (!library) die("EMULATOR_REAL_NVRTC: %s", dlerror());
        call("nvrtcVersion", &version.major, &version.minor);
    }

public:
    Version version;

    static const RealNvrtc* get() {
        static const char* path = getenv("EMULATOR_REAL_NVRTC");
        static const RealNvrtc* real = path && *path ? new RealNvrtc(path) : nullptr;
        return real;
    }

    int check(Program& program, std::vector<const char*> options) const {
        // NVRTC's own cache would call private parts of the driver, which the stand-in lacks.
        auto is_no_cache = [](const char* option) { return strstr(option, "-no-cache"); };
        if (version.number() >= 12090 && std::none_of(options.begin(), options.end(), is_no_cache)) {
            options.push_back("--no-cache");
        }
        // Only the verdict is kept, so optimising would waste a third of the time.
        if (version.number() >= 12090) options.push_back("--Ofast-compile=max");
        void* real;
        call("nvrtcCreateProgram", &real, program.source.c_str(), program.name.c_str(), 0, nullptr, nullptr);
        int result = call("nvrtcCompileProgram", real, int(options.size()), options.data());
        size_t size = 1;
        call("nvrtcGetProgramLogSize", real, &size);
        std::vector<char> log(size);
        call("nvrtcGetProgramLog", real, log.data());
        program.log = log.data();
        call("nvrtcDestroyProgram", &real);
        return result;
    }
};

Version version() {
    return version_setting("EMULATOR_NVRTC_VERSION", RealNvrtc::get() ? RealNvrtc::get()->version : Version{13, 0});
}

std::vector<int> architectures() {
    int number = version().number();
    std::vector<int> known;
    if (number < 13000) known = {50, 52, 53, 60, 61, 62, 70, 72};
    known.insert(known.end(), {75, 80, 86, 87, 89, 90});
    if (number >= 12080) known.insert(known.end(), {100, 120});
    return known;
}

struct Target {
    int architecture = 75;
    bool cubin = false;
    std::string defines;
};

bool starts_with(const std::string& text, const char* prefix) { return text.rfind(prefix, 0) == 0; }

Result parse_options(const std::vector<const char*>& options, Target& target, std::string& log) {
    for (std::string option : options) {
        size_t equals = option.find('=');
        std::string value = equals == option.npos ? "1" : option.substr(equals + 1);
        if (starts_with(option, "-arch=") || starts_with(option, "--gpu-architecture=")) {
            target.cubin = starts_with(value, "sm_");
            target.architecture = atoi(value.c_str() + value.find('_') + 1);
            std::vector<int> known = architectures();
            if (std::count(known.begin(), known.end(), target.architecture) == 0) {
                log = "nvrtc: error: invalid value for --gpu-architecture (-arch)\n";
                return INVALID_OPTION;
            }
        } else if (starts_with(option, "-D")) {
            target.defines += "#define " + option.substr(2, equals - 2) + " " + value + "\n";
        }
        const std::pair<const char*, int> introduced[] = {
            {"--minimal", 12040}, {"--pch", 12080}, {"--no-cache", 12090}, {"-Ofc", 12090}, {"--Ofast-compile", 12090}};
        for (auto [name, since] : introduced) {
            if (starts_with(option, name) && version().number() < since) {
                log = "nvrtc: error: unrecognized option " + option + " found\n";
                return INVALID_OPTION;
            }
        }
    }
    return SUCCESS;
}

// The definition of `__emulator_module`, which lists the kernels of `source`.
std::string describe_module(const std::string& source, const Target& target) {
    regex_t kernel;
    regcomp(&kernel, R"(__global__\s+void\s+(__launch_bounds__\s*\(([^)]*)\)\s*)?(\w+)\s*\()", REG_EXTENDED);
    std::string text = "\nstatic const __emulator::Kernel __emulator_kernels[] = {";
    regmatch_t groups[4];
    for (const char* rest = source.c_str(); regexec(&kernel, rest, 4, groups, 0) == 0; rest += groups[0].rm_eo) {
        auto group = [&](int i) { return std::string(rest + groups[i].rm_so, rest + groups[i].rm_eo); };
        std::string bounds = groups[2].rm_so < 0 ? "" : ", " + group(2);
        text += "__emulator::Entry<" + group(3) + ">::describe(\"" + group(3) + "\"" + bounds + "), ";
    }
    regfree(&kernel);
    return text + "{}};\n__emulator::Module __emulator_module = {" + std::to_string(target.architecture) + ", " +
           std::to_string(version().number()) + ", __emulator_kernels, __bss_start, _end};\n";
}

// `__shared__` expands to `static`, which may not be said twice, nor stand before `alignas`.
std::string tidy_shared_declarations(std::string source) {
    for (size_t at; (at = source.find("static __shared__")) != source.npos;) source.erase(at, strlen("static "));
    for (size_t at; (at = source.find("__shared__ alignas(")) != source.npos;) {
        size_t end = source.find('(', at) + 1;
        for (int depth = 1; depth > 0; end++) depth += (source.at(end) == '(') - (source.at(end) == ')');
        std::rotate(&source[at], &source[at + strlen("__shared__ ")], &source[end]);
    }
    return source;
}

std::string read_all(FILE* file) {
    std::string contents;
    char buffer[1 << 14];
    while (size_t count = fread(buffer, 1, sizeof buffer, file)) contents.append(buffer, count);
    return contents;
}

Result compile(Program& program, const Target& target) {
    TemporaryFile source(target.defines + "#line 1 \"" + program.name + "\"\n" +
                         tidy_shared_declarations(program.source) + describe_module(program.source, target));
    TemporaryFile output;
    std::string command = KERNEL_COMPILER " -x c++ '" + source.path + "' -o '" + output.path + "' " KERNEL_LINK " 2>&1";
    FILE* compiler = popen(command.c_str(), "re");
    if (!compiler) die("cannot run g++: %m");
    program.log += read_all(compiler);
    if (pclose(compiler) != 0) return COMPILATION;

    FILE* file = fopen(output.path.c_str(), "rbe");
    if (!file) die("cannot read %s: %m", output.path.c_str());
    std::string module = read_all(file);
    fclose(file);
    program.ptx = PTX_HEADER;
    for (unsigned char byte : module) program.ptx += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    if (target.cubin) program.cubin = module;
    return SUCCESS;
}

}  // namespace

EXPORT int nvrtcVersion(int* major, int* minor) {
    *major = version().major;
    *minor = version().minor;
    return SUCCESS;
}

EXPORT int nvrtcGetNumSupportedArchs(int* count) { return *count = architectures().size(), SUCCESS; }

EXPORT int nvrtcGetSupportedArchs(int* out) {
    for (int architecture : architectures()) *out++ = architecture;
    return SUCCESS;
}

EXPORT const char* nvrtcGetErrorString(int result) {
    switch (result) {
        case SUCCESS: return "NVRTC_SUCCESS";
        case INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
        case COMPILATION: return "NVRTC_ERROR_COMPILATION";
        default: return "NVRTC_ERROR unknown";
    }
}

EXPORT int nvrtcCreateProgram(Program** program, const char* source, const char* name, int headers, void*, void*) {
    if (headers != 0) die("nvrtcCreateProgram: headers are not emulated");
    *program = new Program;
    (*program)->source = source;
    (*program)->name = name ? name : "default_program";
    return SUCCESS;
}

EXPORT int nvrtcDestroyProgram(Program** program) {
    delete *program;
    *program = nullptr;
    return SUCCESS;
}

EXPORT int nvrtcCompileProgram(Program* program, int count, const char* const* option_array) {
    std::vector<const char*> options(option_array, option_array + count);
    Target target;
    if (int result = parse_options(options, target, program->log)) return result;
    if (const RealNvrtc* real = RealNvrtc::get()) {
        if (int result = real->check(*program, options)) return result;
    }
    return compile(*program, target);
}

#define OUTPUT(Name, field, terminator)                                                                    \
    EXPORT int nvrtcGet##Name##Size(Program* program, size_t* size) {                                      \
        return *size = program->field.size() + terminator, SUCCESS;                                        \
    }                                                                                                      \
    EXPORT int nvrtcGet##Name(Program* program, char* out) {                                               \
        return memcpy(out, program->field.c_str(), program->field.size() + terminator), SUCCESS;           \
    }
OUTPUT(CUBIN, cubin, 0)
OUTPUT(PTX, ptx, 1)
OUTPUT(ProgramLog, log, 1)
