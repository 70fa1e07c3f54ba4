# Builds waits.ko in the current folder.
# usage: make -f testdata/waits/Makefile HEADERS=KERNEL_BUILD_FOLDER
waits.ko:
	cp $(dir $(abspath $(lastword $(MAKEFILE_LIST))))waits.c .
	printf '%s\n' "obj-m += waits.o" "ccflags-y := -g" >Kbuild
	$(MAKE) -C $(HEADERS) M=$(CURDIR) CONFIG_DEBUG_INFO_BTF_MODULES= modules
