#include "image/apt_archive.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/path.h"
#include "base/report.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "image/apt_sources.h"

namespace probeline {

AptArchive::~AptArchive() {
  std::error_code ignored;
  if (!lists_.empty()) std::filesystem::remove_all(lists_, ignored);
}

Result<std::string> AptArchive::apt_get(std::vector<std::string> arguments) {
  const std::string& state = lists_;
  const std::string_view architecture = kernel_.architecture();
  // The machine's hooks are for its own lists, and a folder of ours is closed to apt's user.
  const std::string settings =
      "#clear APT::Update;\n#clear APT::Architectures;\n#clear APT::Default-Release;\nAPT::Sandbox::User \"root\";\n"
      "Debug::NoLocking \"1\";\nAPT::Update::Error-Mode \"any\";\n";
  for (const char* part : {"/lists/partial", "/archives/partial"}) TRY(make_private_directories(state + part));
  TRY(replace_file(state + "/settings", settings));
  TRY(replace_file(state + "/sources.list", source_));
  arguments.insert(arguments.begin(), {"apt-get", "-qq", "-c", state + "/settings"});
  for (const std::string& option :
       {fmt::format("APT::Architecture={}", architecture), fmt::format("APT::Architectures::={}", architecture),
        "Dir::Etc::SourceList=" + state + "/sources.list", std::string("Dir::Etc::SourceParts=-"),
        "Dir::State::Lists=" + state + "/lists", std::string("Dir::State::status=/dev/null"), "Dir::Cache=" + state})
    arguments.insert(arguments.end(), {"-o", option});
  return output_of(arguments, state, [this] { return !is_cancelled(options_); });
}

// The line is `'ADDRESS' FILE SIZE HASH`, from lists whose signature apt has checked.
Result<AptArchive::Package> AptArchive::look_up(const std::vector<std::string>& names, const std::string& version) {
  for (const std::string& name : names) {
    const std::string wanted = version.empty() ? name : fmt::format("{}={}", name, version);
    const std::string line = apt_get({"download", "--print-uris", wanted}).value_or("");
    const std::vector<std::string_view> words = split(line), parts = split(words.size() == 4 ? words[1] : "", "_");
    if (parts.size() != 3 || parts[0] != name || KernelIdentity::of(parts[1], "").release.empty()) continue;
    return Package{name,
                   std::string(parts[1]),
                   join_path(folder_.path(), base_name(words[1])),
                   std::string(words[0].substr(1, words[0].size() - 2)),
                   std::string(words[3]),
                   parse_decimal(words[2]).value_or(0)};
  }
  return fail(ErrorKind::not_found, "apt has no {}.", names.front());
}

Result<AptArchive::Package> AptArchive::search(const std::vector<std::string>& sources,
                                               const std::vector<std::string>& names, const std::string& version) {
  std::optional<Error> unreached;
  bool has_lists = false;
  for (const std::string& source : sources) {
    source_ = source;
    detail(options_, "Looking for {} in {}", names.front(), trim(source));
    const auto updated = apt_get({"update"});
    if (is_cancelled(options_)) return interrupted();
    if (!updated && !unreached) unreached = updated.error();
    has_lists = has_lists || updated;
    if (auto package = updated ? look_up(names, version) : fail(Error())) return package;
  }
  if (unreached && !has_lists) return fail(EIO, "The lists of the archive cannot be had. {}", *unreached);
  return fail(ErrorKind::not_found, "{}{}{} is in none of the archive's suites that could be read.", names.front(),
              version.empty() ? "" : " ", version);
}

Result<AptArchive::Package> AptArchive::find(const std::vector<std::string>& names, const std::string& version) {
  if (lists_.empty()) {
    const Descriptor lock = TRY(folder_.lock());
    std::string name_of_lists = folder_.path() + "/lists-XXXXXX";
    if (mkdtemp(name_of_lists.data()) == nullptr) return fail_errno("write", folder_.path());
    lists_ = name_of_lists;
  }
  if (auto package = source_.empty() ? fail(Error()) : look_up(names, version)) return package;
  auto current = search(TRY(current_sources(kernel_)), names, version);
  if (current || current.error().kind != ErrorKind::not_found || version.empty()) return current;
  if (kernel_.distribution == KernelIdentity::Distribution::ubuntu)
    return fail(current.error(), "{}", current.error(),
                advice("Ubuntu has an archive of its own for debug packages. Add that to apt's sources, with "
                       "ubuntu-dbgsym-keyring."));
  auto past = snapshot_sources(kernel_, names.front(), version, lists_, options_).and_then([&](const auto& sources) {
    return search(sources, names, version);
  });
  if (past || is_cancelled(options_)) return past;
  return fail(current.error(), "{} It keeps only the latest builds, and no snapshot of it has served. {}",
              current.error(), past.error(), Advice{"Get the package yourself, and give it with", Control::vmlinux});
}

Result<std::string> AptArchive::download(const Package& package) {
  note(options_, "Downloading {} {} ({} MB).", package.name, package.version, (package.size + 500'000) / 1'000'000);
  const auto done = output_of(apt_download_command(package.address, package.file, package.hash), folder_.path(), [&] {
    if (const auto status = file_status(package.file))
      progress(options_, "Downloading", static_cast<std::uint64_t>(status->st_size), package.size);
    return !is_cancelled(options_);
  });
  progress(options_, "Downloading", 1, 1);
  unlink((package.file + ".FAILED").c_str());
  if (!done) return fail(done.error(), "{} was not downloaded. {}", package.name, done.error());
  return package.file;
}

}  // namespace probeline
