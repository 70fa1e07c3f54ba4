# Builds oopses.ko in the current folder. The Makefile of another folder of cases sets `module` and includes this one.
# usage: make -f testdata/oops/Makefile HEADERS=KERNEL_BUILD_FOLDER
module ?= oopses
shared := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
sources := $(sort $(wildcard $(dir $(abspath $(firstword $(MAKEFILE_LIST))))*.[ch]) $(shared)module.c $(shared)cases.h)

$(module).ko:
	cp $(sources) .
	sed -n 's/^CASE(\([a-z_0-9]*\),.*/LISTED(\1)/p' *.c >list.h
	echo "obj-m += $(module).o" >Kbuild
	echo "$(module)-y := $(patsubst %.c,%.o,$(notdir $(filter %.c,$(sources))))" >>Kbuild
	echo "ccflags-y := -g -Wno-missing-prototypes -Wno-missing-declarations" >>Kbuild
	$(MAKE) -C $(HEADERS) M=$(CURDIR) CONFIG_DEBUG_INFO_BTF_MODULES= modules
