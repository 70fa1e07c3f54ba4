# Builds dumped.ko in the current folder. It runs its cases as the module of testdata/oops does.
# usage: make -f testdata/dumped/Makefile HEADERS=KERNEL_BUILD_FOLDER
here := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
sources := $(wildcard $(here)*.[ch]) $(here)../oops/module.c $(here)../oops/cases.h

dumped.ko:
	cp $(sources) .
	sed -n 's/^CASE(\([a-z_0-9]*\),.*/LISTED(\1)/p' *.c >list.h
	echo "obj-m += dumped.o" >Kbuild
	echo "dumped-y := $(patsubst %.c,%.o,$(notdir $(filter %.c,$(sources))))" >>Kbuild
	echo "ccflags-y := -g -Wno-missing-prototypes -Wno-missing-declarations" >>Kbuild
	$(MAKE) -C $(HEADERS) M=$(CURDIR) CONFIG_DEBUG_INFO_BTF_MODULES= modules
