# Builds the cases in the current folder: values_BUILD, a program, and values_BUILD.ko, a module.
# usage: make -f testdata/values/Makefile HEADERS=KERNEL_BUILD_FOLDER PROGRAMS='BUILD...' MODULES='BUILD...'
# A BUILD is COMPILER_OPTIMIZATION_DWARF, such as clang_O2_dwarf5.
sources := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
cases := locations.c scopes.c types.c opaque.c
compile = $(word 1,$(subst _, ,$*)) -$(word 2,$(subst _, ,$*)) -gdwarf-$(subst dwarf,,$(word 3,$(subst _, ,$*)))

all: $(PROGRAMS:%=values_%) modules

values_%: $(addprefix $(sources),$(cases) program.c)
	$(compile) -o $@ $^

# Kbuild knows one compiler and cannot do without optimization, so it compiles module.c only. The kernel refuses a
# probe in a function that has no ftrace site; recordmcount lists those sites, which clang cannot.
kernel_flags := -ffreestanding -mcmodel=kernel -mno-red-zone -mgeneral-regs-only -fno-pic -fno-stack-protector \
  -fno-asynchronous-unwind-tables -fcf-protection=branch -pg -mfentry

cases_%.o: $(addprefix $(sources),$(cases))
	mkdir -p $*
	cd $* && $(compile) $(kernel_flags) -c $^
	ld -r -o $@ $(addprefix $*/,$(cases:.c=.o))
	$(HEADERS)/scripts/recordmcount $@
	touch .$@.cmd

modules: $(MODULES:%=cases_%.o)
	cp $(sources)module.c $(sources)values.h .
	for build in $(MODULES); do \
	  echo "obj-m += values_$$build.o"; echo "values_$$build-y := module.o cases_$$build.o"; done >Kbuild
	$(MAKE) -C $(HEADERS) M=$(CURDIR) CONFIG_DEBUG_INFO_BTF_MODULES= modules

.PHONY: all modules
