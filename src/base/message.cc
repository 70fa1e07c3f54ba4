#include "base/message.h"

#include <array>
#include <cerrno>
#include <span>

namespace probeline {
namespace {

// By ErrorKind. Programs were written against these before errors had kinds.
constexpr std::array codes{0,       EINVAL, ENOENT, ENODEV, ENOENT, ESRCH,  ENODATA, ENOENT, EINVAL, EBADMSG,
                           ENOTSUP, ERANGE, E2BIG,  EEXIST, EILSEQ, EINVAL, EACCES,  EPERM,  EINTR};
static_assert(codes.size() == static_cast<std::size_t>(ErrorKind::interrupted) + 1);

// By Control.
constexpr auto names_in_api = std::to_array<std::string_view>({"",
                                                               "Options::vmlinux",
                                                               "a module as the target",
                                                               "a program as the target",
                                                               "a process as the target",
                                                               "Options::source_dir",
                                                               "Options::debug_dirs",
                                                               "Options::kallsyms",
                                                               "Options::tracefs",
                                                               "ProbeOptions::inside",
                                                               "ProbeOptions::max_probes",
                                                               "ProbeOptions::allow_missing",
                                                               "ProbeOptions::force",
                                                               "add_probes",
                                                               "define_probes",
                                                               "delete_probes",
                                                               "trace",
                                                               "resolve_addresses",
                                                               "list_lines",
                                                               "list_functions",
                                                               "Options::fetch",
                                                               "TraceScope::max_overhead"});
static_assert(names_in_api.size() == static_cast<std::size_t>(Control::max_overhead) + 1);

}  // namespace

Fault::Fault(ErrorKind ours) : kind(ours), code(codes.at(static_cast<std::size_t>(ours))) {}

Error error_with_cause(Fault fault, std::string cause) { return {fault.code, cause, fault.kind, std::move(cause)}; }

void add_advice(Error& error, const Advice& more) {
  if (more.text.empty()) return;
  error.advice.push_back(more);
  error.message += "\n  " + more.text;
  if (more.control == Control::none) return;
  error.message += compose(" {}{}.", names_in_api.at(static_cast<std::size_t>(more.control)),
                           more.value.empty() ? "" : " (" + more.value + ")");
}

void add_advice(Error& error, const Error& source_of_advice) {
  for (const Advice& more : source_of_advice.advice) add_advice(error, more);
}

Error combine(const std::vector<Error>& errors) {
  Error all = errors.front();
  for (const Error& other : std::span(errors).subspan(1)) {
    all.others.push_back(other);
    all.message += "\n" + other.message;
  }
  return all;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) c == '\n' ? line += "\\x0a" : c == '\r' ? line += "\\x0d" : line += c;
  return line;
}

}  // namespace probeline
