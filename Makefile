# make            build/probe and build/libprobeline.a
# make test       the tests that need no kernel and no guest

BUILD ?= build
CXXFLAGS ?= -O2 -g1
# Designated initializers name only the members that matter, which -Wextra would count as a mistake.
WARNINGS := -Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers
INCLUDES := -Iinclude -Isrc -isystem /usr/lib/llvm-14/include
COMPILE_FLAGS = -std=c++20 $(WARNINGS) $(INCLUDES) $(CPPFLAGS)
LIBRARIES := -lbpf -ldw -lelf -lfmt -lZydis -lzstd -llzma -lz -liberty -pthread

objects = $(patsubst %.cc,$(BUILD)/%.o,$(1))
LIBRARY_OBJECTS := $(call objects,$(filter-out src/cli/%,$(wildcard src/*/*.cc)))
COMMAND_OBJECTS := $(call objects,$(wildcard src/cli/*.cc))
AUDIT_OBJECTS := $(call objects,$(wildcard tests/audit/*.cc))
TEST_OBJECTS := $(call objects,$(filter-out tests/audit/% tests/guest/% tests/fuzz/%,$(wildcard tests/*/*.cc)))

# Any change to the code that fills the index makes a new format, so a stale index is never read.
INDEXED_SOURCES := $(sort $(wildcard $(addprefix src/,base/* arch/* image/* dwarf/* code/*)))
INDEX_FORMAT = -DPROBELINE_INDEX_FORMAT=$(firstword $(shell cat $(INDEXED_SOURCES) | cksum))

.PHONY: all test clean compile-flags
all: $(BUILD)/probe $(BUILD)/perf-probe

$(BUILD)/libprobeline.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/probe: $(COMMAND_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/perf-probe: | $(BUILD)/probe
	ln -sf probe $@

$(BUILD)/audit: $(AUDIT_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit-tests: $(TEST_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ -lrapidcheck -lgtest_main -lgmock -lgtest $(LIBRARIES)

$(BUILD)/src/base/cache.o: CPPFLAGS += $(INDEX_FORMAT)
$(BUILD)/src/base/cache.o: $(INDEXED_SOURCES)
# GoogleTest's macros take three times as long to compile with optimization, and gain nothing.
$(TEST_OBJECTS): CXXFLAGS += -O0 -Itests

$(BUILD)/%.o: %.cc
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) $(COMPILE_FLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

test: all $(BUILD)/unit-tests
	tests/run $(BUILD)

compile-flags:
	@echo $(COMPILE_FLAGS) $(INDEX_FORMAT) -Itests

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*/*/*.d)
