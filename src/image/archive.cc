#include "image/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/path.h"
#include "base/report.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace probeline {
namespace {

using ArchiveVisitor = std::function<Result<bool>(const ArchivedFile&)>;
constexpr const char* libarchive = "libarchive.so.13";

/// Reads one archive, whose bytes come from a file or from an entry of another.
class ArchiveReader {
 public:
  using Source = std::function<Result<Bytes>()>;  ///< It gives no bytes at the end.
  ArchiveReader(const std::string& path, Source source, bool is_in_package)
      : path_(path), source_(std::move(source)), is_in_package_(is_in_package) {}

  /// False if the visitor has had enough.
  Result<bool> visit_all(const ArchiveVisitor& visit) {
    const auto on_read = [](archive* /*handle*/, void* data, const void** block) -> la_ssize_t {
      auto& self = *static_cast<ArchiveReader*>(data);
      self.last_read_ = self.source_();
      *block = self.last_read_ ? self.last_read_->data() : nullptr;
      return self.last_read_ ? std::ssize(*self.last_read_) : -1;
    };
    // The other filters would start programs.
    for (const char* name : {"filter_gzip", "filter_bzip2", "filter_xz", "filter_zstd", "filter_rpm", "format_tar",
                             "format_ar", "format_cpio", "format_zip"})
      library_.find<int(archive*)>(fmt::format("archive_read_support_{}", name).c_str())(handle_.get());
    if (FIND_FUNCTION(library_, archive_read_open)(handle_.get(), this, nullptr, on_read, nullptr) != ARCHIVE_OK)
      return damage();
    for (archive_entry* entry = nullptr;;) {
      const int status = FIND_FUNCTION(library_, archive_read_next_header)(handle_.get(), &entry);
      if (status == ARCHIVE_EOF) return true;
      if (status < ARCHIVE_WARN) return damage();
      if (!TRY(visit_entry(entry, visit))) return false;
    }
  }

 private:
  Failure damage() const {
    if (!last_read_) return fail(last_read_.error());
    const char* reason = FIND_FUNCTION(library_, archive_error_string)(handle_.get());
    return fail(ErrorKind::damaged, "{} is no archive, or is damaged or cut short: {}.", path_,
                std::string_view(reason != nullptr ? reason : "it ends early"));
  }

  Result<Bytes> next_block() {
    const la_ssize_t size = FIND_FUNCTION(library_, archive_read_data)(handle_.get(), block_.data(), block_.size());
    if (size < 0) return damage();
    return Bytes(block_).first(static_cast<std::size_t>(size));
  }

  Result<bool> visit_entry(archive_entry* entry, const ArchiveVisitor& visit) {
    const char* spelled = FIND_FUNCTION(library_, archive_entry_pathname)(entry);
    std::string_view name = spelled != nullptr ? spelled : "";
    if (std::ranges::count(split(name, "/"), "..") != 0)
      return fail(ErrorKind::damaged, "{} has an entry that leads outside it: {}.", path_, name);
    while (consume(name, "./") || consume(name, "/")) continue;
    if (FIND_FUNCTION(library_, archive_entry_filetype)(entry) != AE_IFREG) return true;
    const bool is_data = name.starts_with("data.tar");
    const bool is_source = base_name(name).starts_with("linux-") && contains(base_name(name), ".tar");
    if (is_in_package_ && (is_data || is_source))
      return ArchiveReader(
                 path_, [this] { return next_block(); }, is_data)
          .visit_all(visit);
    return visit({std::string(name), [this](const std::function<Result<void>(Bytes)>& take) -> Result<void> {
                    for (Bytes part; !(part = TRY(next_block())).empty();) TRY(take(part));
                    return {};
                  }});
  }

  const std::string& path_;
  Source source_;
  bool is_in_package_;
  Result<Bytes> last_read_;
  std::vector<std::uint8_t> block_ = std::vector<std::uint8_t>(1 << 18);
  SharedLibrary library_{libarchive};
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{FIND_FUNCTION(library_, archive_read_new)(),
                                                                 FIND_FUNCTION(library_, archive_read_free)};
};

}  // namespace

bool is_package(const std::string& path) {
  const auto file = map_file(path);
  const std::string_view start = file ? as_text(file->bytes.all()) : "";
  return start.starts_with("!<arch>\ndebian-binary") || start.starts_with("\xed\xab\xee\xdb");
}

Result<void> read_archive(const std::string& path, const Options& options, const ArchiveVisitor& visit) {
  constexpr std::size_t block_size = 1 << 20;
  if (!SharedLibrary::can_load())
    return fail(ErrorKind::unsupported, "The static build cannot read {}. Unpack it first.", path);
  if (!SharedLibrary(libarchive))
    return fail(ErrorKind::not_found, "Reading {} takes {}, which is not installed.", path, libarchive);
  const Buffer file = TRY(map_file(path)).bytes;
  std::size_t done = 0;
  const auto next_block = [&]() -> Result<Bytes> {
    if (is_cancelled(options)) return interrupted();
    progress(options, "Unpacking", done, file.size());
    const Bytes block = file.all().subspan(done, std::min(block_size, file.size() - done));
    done += block.size();
    return block;
  };
  const Result<bool> visited = ArchiveReader(path, next_block, is_package(path)).visit_all(visit);
  progress(options, "Unpacking", 1, 1);
  return visited.map([](bool /*is_whole*/) {});
}

}  // namespace probeline
