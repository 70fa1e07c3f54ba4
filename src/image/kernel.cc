#include "image/kernel.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "image/archive.h"
#include "image/boot_image.h"
#include "image/kernel_memory.h"
#include "image/notes.h"

namespace probeline {
namespace {

Result<std::string> running_build_id() { return build_id_in_sysfs("/sys/kernel/notes"); }

}  // namespace

Result<std::string> build_id_in_sysfs(const std::string& path) {
  const std::string notes = TRY(read_file(path));
  const auto id = build_id_in_notes(as_bytes(notes), 4);
  if (!id || id->empty()) return fail(ErrorKind::no_data, "{} has no build-id.", path);
  return *id;
}

Kernel::Kernel(const Options& options) : options_(options) { take_given_file(); }

void Kernel::take_given_file() {
  roots_.clear();
  identity_.reset();
  // An unpacked package keeps its modules and their debug files in the same tree as its vmlinux.
  const std::string given = options_.vmlinux.empty() ? "" : real_path(options_.vmlinux);
  for (const std::string_view folder : {"/usr/lib/debug/", "/boot/"}) {
    if (const std::size_t at = given.rfind(folder); at != std::string::npos && roots_.empty())
      roots_.push_back(given.substr(0, at));
  }
  if (roots_.empty() || roots_.front() != options_.symfs) roots_.push_back(options_.symfs);
}

Result<ElfFile::Shared> Kernel::given_file() {
  if (given_file_) return *given_file_;
  if (!is_package(options_.vmlinux)) return given_file_.emplace(open_kernel_file(options_.vmlinux));
  package_.emplace(
      TRY(StoreFolder::for_file(options_.vmlinux)), [this] { return options_.vmlinux; }, options_);
  return given_file_.emplace(package_->vmlinux().and_then(open_kernel_file));
}

Result<std::string> Kernel::build_id() {
  if (!options_.vmlinux.empty()) return TRY(given_file())->build_id();
  return other_build_id_ ? *other_build_id_ : running_build_id();
}

bool Kernel::is_running() {
  const auto running = running_build_id();
  return (options_.vmlinux.empty() && !other_build_id_) || (running && running == build_id().value_or(""));
}

void Kernel::stand_in_for(std::string release, std::string build_id) {
  release_ = std::move(release);
  other_build_id_ = std::move(build_id);
}

Result<void> Kernel::require_running() {
  if (is_running()) return {};
  const std::string given = TRY(build_id());
  const auto running = running_build_id();
  if (!running)
    return fail(ErrorKind::other_build, "It is not known whether {} is the running kernel. {}", options_.vmlinux,
                running.error());
  return fail(ErrorKind::other_build,
              "{} is not the running kernel: its build-id is {}, and the running kernel's is {}.", options_.vmlinux,
              given.empty() ? "missing" : given, *running, Advice{"Print its definitions with", Control::define},
              Advice{"Or write them to a saved folder, with", Control::tracefs, "DIR"});
}

const std::string& Kernel::release() {
  if (release_) return *release_;
  if (utsname machine{}; is_running() && uname(&machine) == 0) return release_.emplace(machine.release);
  const auto file = given_file();
  release_ = file ? before_any(banner_of(**file).substr(0, 65), " ") : "";
  if (const std::string path = real_path(options_.vmlinux);
      release_->empty() && base_name(path).starts_with("vmlinux-")) {
    release_ = base_name(path).substr(8);
  }
  return *release_;
}

const Result<Kallsyms>& Kernel::kallsyms() {
  if (kallsyms_) return *kallsyms_;
  if (!options_.kallsyms.empty()) return kallsyms_.emplace(Kallsyms::read(options_.kallsyms));
  if (is_running()) return kallsyms_.emplace(Kallsyms::read("/proc/kallsyms"));
  return kallsyms_.emplace(fail(ErrorKind::no_data, "{} is not {}the running kernel.", options_.vmlinux,
                                running_build_id() ? "" : "known to be ",
                                Advice{"For its run-time addresses, give", Control::kallsyms}));
}

Result<Image> Kernel::load(Image::Kind kind, const std::string& name, const DebugQuery& query) {
  // Reading the release from the image takes longer than a whole query.
  const std::string package =
      !query.needs_search()
          ? ""
          : fmt::format("Install linux-image-{}-dbg (Debian), -dbgsym (Ubuntu) or kernel-debuginfo (Fedora, SUSE)",
                        release().empty() ? "RELEASE" : release());
  Image image = TRY(load_image(kind, name, query, package, options_));
  const bool is_module = kind == Image::Kind::module;
  if (!image.debug && !options_.fetch && identity().can_be_fetched())
    add_advice(
        image.no_debug,
        Advice{compose("To download the debug file and the source of {}, add", identity().name()), Control::fetch});
  if (is_module ? is_loaded(image) : is_running()) image.btf_path = "/sys/kernel/btf/" + (is_module ? name : "vmlinux");
  if (!is_module && !image.binary && !image.debug && is_running() && options_.kallsyms.empty()) add_running_code(image);
  if (!is_module && !image.binary && image.debug) add_boot_code(image);
  if (image.is_in_memory || image.layout() == nullptr) {
    if (!kallsyms()) return fail(image.no_debug);
    image.set_symbols(kallsyms()->symbols_of(is_module ? name : ""));
    image.has_made_up_addresses = kallsyms()->hides_addresses();
  }
  return image;
}

std::vector<std::string> Kernel::boot_image_places() {
  const std::string& r = release();
  std::vector<std::string> places;
  for (const std::string& root : roots_) {
    for (const std::string& path : {"/boot/vmlinuz-" + r, "/boot/Image-" + r, "/lib/modules/" + r + "/vmlinuz",
                                    "/lib/modules/" + r + "/vmlinuz.unsigned"})
      places.push_back(under_root(root, path));
  }
  if (!options_.vmlinux.empty()) {
    for (const std::string& name : {std::string("vmlinuz"), "vmlinuz-" + r})
      places.push_back(join_path(directory_of(options_.vmlinux), name));
  }
  return places;
}

Result<ElfFile::Shared> Kernel::boot_image() {
  std::vector<Error> unread;
  for (const std::string& path : boot_image_places()) {
    auto file = open_kernel_file(path);
    if (file && (*file)->build_id() == build_id().value_or("none")) return file;
    if (!file && !is_absent(path)) unread.push_back(file.error());
  }
  if (!unread.empty()) return fail(unread.front());
  return fail(ErrorKind::not_found, "No boot image of this build is in /boot.");
}

// `objcopy --only-keep-debug` leaves out the instructions, and the tables that say where a probe is safe.
void Kernel::add_boot_code(Image& image) {
  const auto boot = image.build_id.empty() ? fail(Error()) : boot_image();
  const auto text = image.symbols().address_of("_stext");
  // The address of an arm64 Image is a guess, which the debug file can refute.
  const Section* section = boot && text ? (*boot)->section_at(*text) : nullptr;
  if (section == nullptr || !section->is_code()) {
    image.no_code = make_error(ErrorKind::no_data, "{} has no instructions, and no boot image of its build was found.",
                               image.debug->path(),
                               advice("Put the kernel's vmlinuz in /boot, or beside the vmlinux that is given."));
    return;
  }
  image.binary = *boot;
  image.segments = image.binary->segments();
  if (options_.use_index) image.cache = Cache(image.build_id, image.debug->identity() * 31 + image.binary->identity());
  detail(options_, "{}: has the instructions", image.binary->path());
}

// Memory is read in a hundredth of the time that unpacking takes, but others' probes garble its instructions.
void Kernel::add_running_code(Image& image) {
  const auto from_memory = [&] {
    return kallsyms().and_then([&](const Kallsyms& symbols) { return copy_running_kernel(symbols, image.build_id); });
  };
  auto memory = is_kernel_code_unprobed() ? from_memory() : fail(Error());
  const auto boot = memory ? fail(Error()) : boot_image();
  if (!boot && !memory) memory = from_memory();
  if (!boot && !memory) {
    image.no_code = make_error(memory.error(), "{} {}", memory.error(), boot.error(),
                               Advice{"Give the kernel's vmlinuz with", Control::vmlinux});
    return;
  }
  image.binary = boot ? *boot : *memory;
  image.is_in_memory = !boot;
  if (!boot) image.read_memory = open_kernel_memory();
  if (boot && options_.use_index) image.cache = Cache(image.build_id, image.binary->identity());
  detail(options_, "{}: has the instructions", image.binary->path());
}

std::vector<std::string> Kernel::vmlinux_places() {
  const std::string& r = release();
  std::vector<std::string> places{"vmlinux"};
  for (const std::string& directory : debug_directories(roots_, options_)) {
    for (const std::string& path :
         {"/boot/vmlinux-" + r, "/lib/modules/" + r + "/vmlinux", "/boot/vmlinux-" + r + ".debug",
          "/usr/lib/modules/" + r + "/vmlinux.debug", "/vmlinux-" + r}) {
      places.push_back(directory + path);
    }
  }
  for (const std::string& root : roots_) {
    for (const std::string& path :
         {std::string("/boot/vmlinux"), "/boot/vmlinux-" + r, "/lib/modules/" + r + "/build/vmlinux",
          "/usr/lib/modules/" + r + "/build/vmlinux", "/lib/modules/" + r + "/vmlinux"}) {
      places.push_back(under_root(root, path));
    }
  }
  std::ranges::copy(stored_files(DebugPackage::kernel_file), std::back_inserter(places));
  return places;
}

Result<Image> Kernel::load_vmlinux(Download download) {
  DebugQuery query{.roots = roots_, .download = download};
  if (!options_.vmlinux.empty()) {
    query.binary = TRY(given_file());
    query.path = real_path(options_.vmlinux);
    if (query.binary->is_relocatable())
      return fail(ErrorKind::invalid, "{} is a module or an object file, not a kernel.", options_.vmlinux,
                  Advice{"Use", Control::module});
  }
  query.build_id = build_id().value_or("");
  if (query.needs_search()) query.usual_places = vmlinux_places();
  const bool may_fetch = options_.fetch && download == Download::yes;
  if (may_fetch && !find_debug_file(query, options_).debug) query.usual_places.push_back(TRY(fetch_vmlinux()));
  Image image = TRY(load(Image::Kind::kernel, "the kernel", query));
  if (options_.vmlinux.empty() && !is_running()) found_vmlinux_ = image.debug;
  if (may_fetch) own_sources();
  return image;
}

}  // namespace probeline
