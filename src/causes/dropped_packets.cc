#include "causes/dropped_packets.h"

#include <linux/if_ether.h>
#include <netinet/in.h>

#include "base/report.h"
#include "btf/parameters.h"
#include "trace/hooks.h"
#include "trace/tracepoints.h"
#include "values/socket_addresses.h"

namespace probeline {
namespace {

/// That is the longest header of IPv4, and the two ports.
constexpr std::uint32_t header_bytes = 64;

/// Nothing but addresses and ports is taken from a packet.
void add_addresses(std::vector<Value>& details, std::uint16_t ether_type, Bytes header) {
  const bool is_four = ether_type == ETH_P_IP;
  if ((!is_four && ether_type != ETH_P_IPV6) || header.size() < header_bytes || header[0] >> 4 != (is_four ? 4 : 6))
    return details.push_back(
        word_detail("protocol", ether_type == ETH_P_ARP ? "ARP" : fmt::format("{:#06x}", ether_type)));
  const std::size_t size = is_four ? 4 : 16, first = is_four ? 12 : 8, ports = is_four ? 4U * (header[0] & 0xfU) : 40;
  const unsigned protocol = header[is_four ? 9 : 6];
  const bool is_later_fragment = is_four && ((header[6] & 0x1f) != 0 || header[7] != 0);
  const bool has_ports = (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) && !is_later_fragment;
  const std::map<unsigned, std::string> names{
      {IPPROTO_TCP, "TCP"}, {IPPROTO_UDP, "UDP"}, {IPPROTO_ICMP, "ICMP"}, {IPPROTO_ICMPV6, "ICMPv6"}};
  details.push_back(word_detail("protocol", names.contains(protocol) ? names.at(protocol) : std::to_string(protocol)));
  for (const std::size_t end : {0U, 1U}) {
    const auto port = has_ports
                          ? std::optional<std::uint64_t>(header[ports + 2 * end] << 8 | header[ports + 2 * end + 1])
                          : std::nullopt;
    details.push_back(word_detail(end == 0 ? "source" : "destination",
                                  endpoint_text(header.subspan(first + end * size, size), port)));
  }
}

}  // namespace

void DroppedPackets::plan_capture() {
  const Capture::Root buffer{"sk_buff", leaf(Operation::tracepoint_argument, 0)};
  const Expression header = combine(Operation::add, member_value(kernel_.types, buffer, "head"),
                                    member_value(kernel_.types, buffer, "network_header"));
  packet_.add_number("location", leaf(Operation::tracepoint_argument, 1));
  packet_.add_number("reason", extract(leaf(Operation::tracepoint_argument, 2), 0, 32, false));
  packet_.add("header", {"iphdr", header}, "", header_bytes);
  packet_.add("protocol", buffer, "protocol");
  packet_.add("device", buffer, "dev.name");
  packet_.add("namespace", buffer, "dev.nd_net.net.ns.inum");
  // A packet in a socket's queue has other things in the place of its device.
  packet_.add("loopback's namespace", buffer, "dev.nd_net.net.loopback_dev.nd_net.net.ns.inum");
  packet_.add("socket's namespace", buffer, "sk.__sk_common.skc_net.net.ns.inum");
}

Result<void> DroppedPackets::attach(Tracer& tracer, const std::optional<Condition>& condition,
                                    const std::optional<std::vector<Task>>& threads) {
  using namespace bpf;
  Workspace& workspace = kernel_.workspace();
  reasons_ = TRY(kernel_.image().btf())->types().structure("skb_drop_reason").enumerators();
  if (reasons_.empty())
    return fail(ErrorKind::unsupported, "This kernel does not say why it drops a packet. That came with Linux 5.17.");
  // A packet has no task. What a process or a container can lose are the packets of its network.
  if (threads) {
    namespaces_.emplace();
    for (const Task& task : *threads) {
      if (const auto status = file_status(fmt::format("/proc/{}/ns/net", task.tid)))
        namespaces_->insert(status->st_ino);
    }
    if (namespaces_->empty()) return fail(ErrorKind::not_found, "No such task runs, so there is no network to watch.");
  }
  plan_capture();

  SiteProgram program(false, nullptr, {}, placer_of(workspace));
  const Label done = program.label();
  program.evaluate(extract(leaf(Operation::tracepoint_argument, 2), 0, 32, false), done);
  for (const char* ordinary : {"SKB_NOT_DROPPED_YET", "SKB_CONSUMED", "SKB_DROP_REASON_QUEUE_PURGE"}) {
    if (const auto reason = kernel_.types.enumerator(ordinary))
      program.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(*reason), done);
  }
  // The messages of netlink and of local sockets are in such buffers too.
  program.evaluate(member_value(kernel_.types, {"sk_buff", leaf(Operation::tracepoint_argument, 0)}, "protocol"), done);
  program.jump_if(BPF_JEQ, r0, 0, done);
  if (condition) {
    const ImageSites found =
        TRY(find_tracepoint(workspace, {}, {.place = {.function = "kfree_skb", .provider = "skb"}}, {}));
    TRY(emit_condition_at(program, {.image = found.image, .site = found.sites.front(), .vantage = Vantage::tracepoint},
                          condition, done));
  }
  tracer.emit_reserve(program, sizeof(RecordHeader) + packet_.size(), done);
  emit_header(program, site);
  packet_.emit(program, sizeof(RecordHeader));
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  return tracer.attach_to_tracepoint("kfree_skb", program);
}

std::string DroppedPackets::name_of_reason(std::uint64_t reason) const {
  const auto found = std::ranges::find(reasons_, reason, &Enumerators::value_type::second);
  if (found == reasons_.end()) return fmt::format("{:#x}", reason);  // A subsystem has reasons of its own.
  std::string_view name = found->first;
  consume(name, "SKB_DROP_REASON_");
  return std::string(name);
}

std::optional<DroppedPacket> DroppedPackets::decode(const Record& record) {
  const Capture::Values packet = packet_.decode(record.bytes.subspan(sizeof(RecordHeader)));
  const bool has_device =
      packet.number("namespace") != 0 && packet.number("namespace") == packet.number("loopback's namespace");
  const std::uint64_t space = packet.number(has_device ? "namespace" : "socket's namespace");
  if (namespaces_ && space != 0 && !namespaces_->contains(space)) return std::nullopt;
  const std::string reason = name_of_reason(packet.number("reason"));
  if (reason == "NOT_SPECIFIED") {
    ++without_reason_;
    return std::nullopt;
  }
  Call call{.function = std::string(drop),
            .task = {.cpu = record.task.cpu, .time_ns = record.task.time_ns},
            .arguments = {word_detail("reason", reason)},
            .system_call = std::string(drop),
            .knows_off_cpu = false,
            .reason = fmt::format("The kernel's reason is {}.", reason)};
  add_addresses(call.arguments, ntohs(static_cast<std::uint16_t>(packet.number("protocol"))), packet.bytes("header"));
  if (has_device) call.arguments.push_back(text_detail("device", packet.text("device")));
  if (space != 0) call.arguments.push_back(word_detail("namespace", fmt::format("net:[{}]", space)));
  return DroppedPacket{std::move(call), record.task, {packet.number("location")}};
}

}  // namespace probeline
