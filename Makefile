# make            build/probe and build/libprobeline.a
# make test       the tests that need no kernel and no guest
# make static     build/static/probe, one file that runs on any Linux of this architecture
# make install    into $(DESTDIR)$(PREFIX)
# make deb        build/probeline_VERSION_ARCH.deb
#
# BUILD=FOLDER keeps a build with other flags apart. UNITY=1 compiles each folder as one file, which is three times as
# fast from nothing, and slower after one edit. WERROR=1 makes warnings errors, as scripts/check does.

VERSION := $(shell awk '/define PROBELINE_VERSION_/ { printf "%s%s", dot, $$3; dot = "." }' include/probeline/version.h)
BUILD ?= build
PREFIX ?= /usr/local
CXXFLAGS ?= -O2 -g1
# Designated initializers name only the members that matter, which -Wextra would count as a mistake.
WARNINGS := -Wall -Wextra -Wconversion $(if $(WERROR),-Werror) -Wno-missing-field-initializers

PKG_CONFIG ?= pkg-config
PACKAGES := libbpf libdw libelf libzstd liblzma liblz4 zlib fmt
HEADER_PACKAGES := libarchive libdebuginfod libxxhash nlohmann_json
INCLUDES := -Iinclude -Isrc $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(HEADER_PACKAGES)))
# The library can go into a shared object. Nothing in it is meant to be interposed, and saying so keeps it inlined.
COMPILE_FLAGS = -std=c++20 -fPIC -fno-semantic-interposition -fvisibility-inlines-hidden $(WARNINGS) $(INCLUDES) $(CPPFLAGS)
# Zydis and libiberty have no pkg-config files.
OTHER_LIBRARIES := -lZydis -liberty -pthread
LIBRARIES := $(strip $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(OTHER_LIBRARIES))

ifdef UNITY
objects = $(patsubst %/,$(BUILD)/unity/%.o,$(sort $(dir $(1))))
else
objects = $(patsubst %.cc,$(BUILD)/%.o,$(1))
endif
LIBRARY_OBJECTS := $(call objects,$(filter-out src/cli/%,$(wildcard src/*/*.cc)))
COMMAND_OBJECTS := $(call objects,$(wildcard src/cli/*.cc))
AUDIT_OBJECTS := $(call objects,$(wildcard tests/audit/*.cc))
TEST_OBJECTS := $(call objects,$(wildcard tests/*/*_test.cc))

# Any change to the code that fills the index makes a new format, so a stale index is never read.
INDEXED_SOURCES := $(sort $(wildcard $(addprefix src/,base/* arch/* model/* image/* dwarf/* code/*)))
INDEX_FORMAT = -DPROBELINE_INDEX_FORMAT=$(firstword $(shell cat $(INDEXED_SOURCES) | cksum))

.PHONY: all static test install deb clean compile-flags link-flags
all: $(BUILD)/probe $(BUILD)/perf-probe

$(BUILD)/libprobeline.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/probe: $(COMMAND_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/perf-probe: | $(BUILD)/probe
	ln -sf probe $@

static: $(BUILD)/static/probe

$(BUILD)/static/libfmt.a: scripts/static-libraries
	CC='$(CC)' CXX='$(CXX)' AR='$(AR)' $< $(@D)

$(BUILD)/static/no_dlopen.o: scripts/install/no_dlopen.c
	@mkdir -p $(@D)
	$(CC) -c -o $@ $<

$(BUILD)/static/probe: $(COMMAND_OBJECTS) $(BUILD)/libprobeline.a $(BUILD)/static/no_dlopen.o $(BUILD)/static/libfmt.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -static -s -Wl,--wrap=dlopen -o $@ $^ -L$(@D) \
	  -Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(OTHER_LIBRARIES) -Wl,--end-group

$(BUILD)/audit: $(AUDIT_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit-tests: $(TEST_OBJECTS) $(BUILD)/libprobeline.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ -lrapidcheck -lgtest_main -lgmock -lgtest $(LIBRARIES)

$(call objects,src/base/cache.cc): override CPPFLAGS += $(INDEX_FORMAT)
$(call objects,src/base/cache.cc): $(INDEXED_SOURCES)
# GoogleTest's macros take three times as long to compile with optimization, and gain nothing.
$(TEST_OBJECTS): override CXXFLAGS += -O0 -Itests

$(BUILD)/%.o: %.cc
	@mkdir -p $(@D)
	@echo "  CXX $<"
	@$(CXX) $(COMPILE_FLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

.SECONDEXPANSION:
.PRECIOUS: $(BUILD)/unity/%.cc
$(BUILD)/unity/%.cc: $$(wildcard %/*.cc)
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(abspath $(if $(filter %_test.cc,$^),$(filter %_test.cc,$^),$^)) >$@

$(BUILD)/unity/%.o: $(BUILD)/unity/%.cc
	@echo "  CXX $*"
	@$(CXX) $(COMPILE_FLAGS) -Wno-subobject-linkage -Wno-unknown-warning-option $(CXXFLAGS) -MMD -MP -c -o $@ $<

test: all $(BUILD)/unit-tests
	tests/run $(BUILD)

DESTINATION = $(DESTDIR)$(PREFIX)
install: all
	install -D $(BUILD)/probe "$(DESTINATION)/bin/probe"
	ln -sf probe "$(DESTINATION)/bin/perf-probe"
	install -Dm644 -t "$(DESTINATION)/lib" $(BUILD)/libprobeline.a
	install -Dm644 -t "$(DESTINATION)/include/probeline" include/probeline/*.h
	install -Dm644 -t "$(DESTINATION)/share/man/man1" Documentation/probe.1
	install -Dm644 -t "$(DESTINATION)/share/doc/probeline" Documentation/*.md
	install -Dm644 -t "$(DESTINATION)/share/doc/probeline/examples" Documentation/examples/*.cc
	install -Dm644 scripts/install/completion.bash "$(DESTINATION)/share/bash-completion/completions/probe"
	install -Dm644 scripts/install/completion.zsh "$(DESTINATION)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_probe"
	install -d "$(DESTINATION)/lib/pkgconfig"
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@LIBRARIES@|$(LIBRARIES)|' scripts/install/probeline.pc \
	  >"$(DESTINATION)/lib/pkgconfig/probeline.pc"

deb: all
	rm -rf $(BUILD)/package
	$(MAKE) -o all install DESTDIR=$(abspath $(BUILD))/package/debian/probeline PREFIX=/usr
	scripts/install/make-deb $(BUILD)/package $(VERSION) $(BUILD)

compile-flags:
	@echo $(COMPILE_FLAGS) $(INDEX_FORMAT) -Itests

link-flags:
	@echo $(LIBRARIES)

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/*/*/*.d)
