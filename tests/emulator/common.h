// What both stand-in libraries need: settings from the environment, and a way to stop.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

// The emulator's "PTX" is this line, then the module in hexadecimal.
constexpr char PTX_HEADER[] = "// emulated PTX\n";

[[noreturn]] __attribute__((format(printf, 1, 2))) inline void die(const char* format, ...) {
    char message[512] = "emulator: ";
    size_t length = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length - 1, format, arguments);
    va_end(arguments);
    // fprintf would overflow the small stack of a signal handler.
    (void)!write(STDERR_FILENO, message, strlen(strcat(message, "\n")));
    abort();
}

inline uint64_t number_setting(const char* name, uint64_t otherwise) {
    const char* text = getenv(name);
    if (!text) return otherwise;
    char* end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end) die("%s must be a whole number, not `%s`", name, text);
    return number;
}

struct Version {
    int major, minor;

    // As cuDriverGetVersion gives it.
    int number() const { return major * 1000 + minor * 10; }
};

inline Version version_setting(const char* name, Version otherwise) {
    const char* text = getenv(name);
    if (!text) return otherwise;
    Version version;
    char rest;
    if (sscanf(text, "%d.%d%c", &version.major, &version.minor, &rest) != 2) {
        die("%s must be MAJOR.MINOR, not `%s`", name, text);
    }
    return version;
}

// A file that is deleted with this object. Its name is never used twice in a process, since dlopen goes by name.
struct TemporaryFile {
    std::string path;

    explicit TemporaryFile(const std::string& contents = "") {
        static std::atomic<unsigned> serial;
        const char* folder = getenv("TMPDIR");
        path = std::string(folder ? folder : "/tmp") + "/emulator-" + std::to_string(serial++) + "-XXXXXX";
        int file = mkstemp(path.data());
        if (file < 0 || write(file, contents.data(), contents.size()) != ssize_t(contents.size())) {
            die("cannot write %s: %m", path.c_str());
        }
        close(file);
    }
    TemporaryFile(const TemporaryFile&) = delete;
    ~TemporaryFile() { unlink(path.c_str()); }
};
