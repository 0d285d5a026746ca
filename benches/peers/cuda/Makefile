# Links every CUDA peer into dist/peers-cuda. Building needs no GPU.
# The toolkit may be NVIDIA's wheels: make NVCC=.../nvidia/cu13/bin/nvcc

NVCC ?= nvcc
ARCH ?= sm_90

ROOT := ../../..
BUILD := $(ROOT)/target/peers-cuda/$(ARCH)
BINARY := $(ROOT)/dist/peers-cuda
OBJECTS := $(patsubst %.cu,$(BUILD)/%.o,$(wildcard *.cu))
TOOLKIT := $(dir $(shell command -v $(NVCC)))..

FLAGS := -O3 -std=c++17 -arch=$(ARCH) --extended-lambda -Xcompiler -Wall \
	-DLIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS
# The wheels hold only versioned names, and keep them in lib, not lib64.
LIBRARIES := -L$(TOOLKIT)/lib -Xlinker -rpath-link,$(TOOLKIT)/lib \
	-l:libcufft.so.12 -l:libcusparse.so.12

$(BINARY): $(OBJECTS)
	mkdir -p $(@D)
	$(NVCC) -arch=$(ARCH) -Xlinker -s $^ $(LIBRARIES) -o $@

$(BUILD)/%.o: %.cu $(wildcard *.cuh)
	mkdir -p $(@D)
	$(NVCC) $(FLAGS) -c $< -o $@

.PHONY: clean
clean:
	rm -rf $(BUILD) $(BINARY)
