# The fixtures of the black-box tests. `make -C testdata OUT=FOLDER FOLDER/NAME` builds one.

OUT ?= $(error Name a folder for the output with OUT=)

gcc-x86_64 := gcc -mcmodel=kernel -fcf-protection=none
gcc-arm64 := aarch64-linux-gnu-gcc -fpatchable-function-entry=2
clang-x86_64 := clang -mcmodel=kernel
clang-arm64 := clang --target=aarch64-linux-gnu -fpatchable-function-entry=2

KERNEL_FLAGS := -nostdlib -static -fno-pie -Wl,--build-id,-T,vmlinux.lds,-e,_text,--no-warn-rwx-segments
KERNEL_SOURCES := init/main.c fs/read.c fs/namei.c security/hooks.c net/socket.c lib/clear.S
part = $(word $(1),$(subst -, ,$*))

$(OUT)/report: $(wildcard report/*)
	cd report && $(gcc-arm64) $(KERNEL_FLAGS) -Wa,--gdwarf-4 -o $@ schedule.S

# vmlinux-COMPILER-ARCH-DWARF, such as vmlinux-gcc-x86_64-5. As in a distribution's, the build folder does not exist.
$(OUT)/vmlinux-%: $(addprefix kernel/,$(KERNEL_SOURCES) include/kernel.h vmlinux.lds)
	cd kernel && $($(call part,1)-$(call part,2)) $(KERNEL_FLAGS) -O2 -gdwarf-$(call part,3) -I. -ffreestanding \
	  -fno-optimize-sibling-calls -fdebug-prefix-map=$$PWD=/build/kernel -o $@ $(KERNEL_SOURCES)

server-pie := gcc -O2 -g -fpie -pie
server-fixed := gcc -O2 -g -fno-pie -no-pie
server-O0 := gcc -O0 -g
server-clang := clang -O2 -gdwarf-5
server-split := gcc -O2 -g -gsplit-dwarf

$(OUT)/server-%: programs/server.c
	$(server-$*) -o $@ $<

$(OUT)/overloads: programs/overloads.cc
	g++ -O0 -g -o $@ $<

$(OUT)/libversions.so: programs/library.c programs/library.map
	gcc -O2 -g -shared -fpic -Wl,--version-script=programs/library.map -o $@ $<

$(OUT)/markers: programs/markers.c
	gcc -O2 -g -o $@ $<

$(OUT)/lto: programs/lto_first.c programs/lto_second.c
	gcc -O2 -g -flto -o $@ $^

$(OUT)/discarded: programs/discarded.c
	gcc -O1 -g -fpie -pie -ffunction-sections -Wl,--gc-sections -o $@ $<

$(OUT)/folded: programs/folded.c
	gcc -O2 -g -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all -o $@ $<

$(OUT)/scale: programs/scale.go
	GOCACHE=$(OUT)/go-cache go build -o $@ $<

$(OUT)/libsame_line.so: programs/same_line.c programs/same_line.h
	clang -O2 -g -shared -fpic -o $@ $<

# A kernel with KASAN's calls before each access.
$(OUT)/checked: kernel/checked.c kernel/vmlinux.lds
	cd kernel && $(gcc-x86_64) $(KERNEL_FLAGS) -O2 -g -ffreestanding -fno-optimize-sibling-calls -fsanitize=kernel-address -o $@ checked.c

# reported-ARCH. Its functions lie in the order of the source, with nothing between them.
$(OUT)/reported-%: kernel/reported.c kernel/include/checks.h kernel/vmlinux.lds
	cd kernel && $(gcc-$*) $(KERNEL_FLAGS) -O2 -g -ffreestanding -fno-optimize-sibling-calls -fno-toplevel-reorder \
	  -fno-reorder-functions -fno-reorder-blocks-and-partition -falign-functions=1 -o $@ reported.c

$(OUT)/long_locations: programs/long_locations.s
	gcc -o $@ $<

# Debian's rustc: one from rustup does not start in the scratch home of a suite.
$(OUT)/shapes: programs/shapes.rs
	/usr/bin/rustc -g -C prefer-dynamic -o $@ $<
