#include "image/image.h"

#include <elf.h>

#include "image/boot_image.h"
#include "image/elf_symbols.h"

namespace probeline {
namespace {

bool has_instructions(const ElfFile::Shared& file) {
  return file && (file->sections().empty() || std::ranges::any_of(file->sections(), [](const Section& section) {
                    return section.is_code() && section.type != SHT_NOBITS;
                  }));
}

// The first sentences are perf's: test suites skip themselves on seeing them.
Error missing_debug_error(const Image& image, const DebugQuery& query, const DebugSearch& search,
                          std::string_view package) {
  Error error =
      make_error(ErrorKind::no_data, "{}{}",
                 query.binary ? compose("The {} file has no debug information.", query.binary->path())
                 : image.kind == Image::Kind::kernel ? "Failed to find the path for the kernel."
                                                     : compose("Failed to find the debug file of {}.", image.name),
                 image.build_id.empty() ? "" : compose(" No debug file with build-id {} was found.", image.build_id));
  for (const std::string& candidate : search.passed_over) add_advice(error, "Passed over {}", candidate);
  add_advice(error, Advice{compose("{}; or set DEBUGINFOD_URLS, or give", package), Control::debug_dirs});
  return error;
}

}  // namespace

std::vector<ElfFile::Shared> Image::files() const {
  std::vector<ElfFile::Shared> found{debug, symbol_file, binary};
  std::erase(found, nullptr);
  return found;
}

bool Image::is_stripped_kernel() const {
  return kind == Kind::kernel && binary && std::ranges::none_of(files(), [](const ElfFile::Shared& file) {
           return file->find_section(".symtab") != nullptr;
         });
}

void Image::with_symbols_near(LinkAddress address, const std::function<void()>& work) const {
  if (symbols_ || is_stripped_kernel() || std::exchange(was_read_in_part_, true)) return work();
  if (symbols_ = cache.load<Symbols>("symbols"); symbols_) return work();
  symbols_ = read_elf_symbols(files(), address);
  const Symbol* function = symbols_->function_at(address);
  const bool is_enough = function != nullptr && function->has_stated_size;
  if (is_enough) work();
  symbols_.reset();
  if (!is_enough) work();
}

const Symbols& Image::symbols() const {
  if (!symbols_) symbols_ = cache.load<Symbols>("symbols");
  if (!symbols_) {
    const auto own = is_stripped_kernel() ? kallsyms_in(*binary) : std::nullopt;
    symbols_ = own ? own->symbols_of("") : read_elf_symbols(files());
    cache.save("symbols", *symbols_);
  }
  return *symbols_;
}

const ElfFile* Image::layout() const { return (debug ? debug : symbol_file ? symbol_file : binary).get(); }

Error why_no_code(const Image& image) {
  if (!image.is_in_memory) return image.no_code.cause.empty() ? image.no_debug : image.no_code;
  return make_error(ErrorKind::no_data, "In the kernel's memory they are freed, or garbled by another tool's probe.",
                    Advice{"Give the kernel's vmlinuz with", Control::vmlinux});
}

Result<Image> load_image(Image::Kind kind, const std::string& name, const DebugQuery& query, std::string_view package,
                         const Options& options) {
  const DebugSearch search = find_debug_file(query, options);
  Image image;
  image.kind = kind;
  image.name = name;
  image.installed_path = query.path;
  image.build_id = query.build_id;
  image.roots = query.roots;
  image.debug = search.debug;
  image.download_timed_out = search.timed_out;
  image.symbol_file = search.debug || search.symbols ? search.symbols : query.binary;
  if (!image.debug) image.no_debug = missing_debug_error(image, query, search, package);

  std::uint64_t identity = 0;
  for (const ElfFile::Shared& file : {search.symbols, query.binary, search.debug}) {
    if (!file) continue;
    if (file->arch() == nullptr)
      return fail(ErrorKind::unsupported, "{} is neither for x86-64 nor for little-endian arm64.", file->path());
    image.arch = file->arch();
    identity = identity * 31 + file->identity();
    // A module's debug file is preferred for its bytes too, since addresses follow its sections.
    if (has_instructions(file) && (!image.binary || kind == Image::Kind::module)) image.binary = file;
  }
  if (has_instructions(query.binary) && kind == Image::Kind::program) image.binary = query.binary;
  if (image.binary) image.segments = image.binary->segments();
  if (image.arch == nullptr) image.arch = &host_arch();
  if (options.use_index && image.layout() != nullptr) image.cache = Cache(image.build_id, identity);
  return image;
}

}  // namespace probeline
