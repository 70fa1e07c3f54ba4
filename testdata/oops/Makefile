# Builds oopses.ko in the current folder.
# usage: make -f testdata/oops/Makefile HEADERS=KERNEL_BUILD_FOLDER
sources := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))

oopses.ko:
	cp $(sources)*.[ch] .
	sed -n 's/^CASE(\([a-z_0-9]*\),.*/LISTED(\1)/p' *.c >list.h
	echo "obj-m += oopses.o" >Kbuild
	echo "oopses-y := $(patsubst %.c,%.o,$(notdir $(wildcard $(sources)*.c)))" >>Kbuild
	echo "ccflags-y := -g -Wno-missing-prototypes -Wno-missing-declarations" >>Kbuild
	$(MAKE) -C $(HEADERS) M=$(CURDIR) CONFIG_DEBUG_INFO_BTF_MODULES= modules
