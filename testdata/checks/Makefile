# Builds checks.ko in the current folder.
# usage: make -f testdata/checks/Makefile HEADERS=KERNEL_BUILD_FOLDER
module := checks
include $(dir $(lastword $(MAKEFILE_LIST)))../oops/Makefile
