// Small functions, as llvm-mc encodes them.
#include "code/ssa_form.h"

#include <gmock/gmock.h>

#include "code/result_sources.h"
#include "statements/branch_values.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using testing::Pair;
constexpr unsigned rax = 0, rbx = 3, rsi = 4, rdi = 5, rsp = 7;

FlowGraph graph_of(const Arch& arch, const std::string& hex) {
  using Flow = DecodedInstruction::Flow;
  static const Symbol part{};
  std::vector<std::uint8_t> code;
  for (std::size_t at = 0; at < hex.size(); at += 2)
    code.push_back(static_cast<std::uint8_t>(std::stoul(hex.substr(at, 2), nullptr, 16)));
  FlowGraph flow;
  for (LinkAddress at; at.value < code.size(); at = flow.instructions.back().end()) {
    const Bytes rest = Bytes(code).subspan(at.value);
    flow.instructions.push_back({{{at, arch.decode(rest, at).value()}, &part}});
    flow.instructions.back().operations = arch.lift(rest, at);
  }
  for (std::uint32_t index = 0; index < flow.instructions.size(); ++index) {
    Instruction& instruction = flow.instructions[index];
    const Flow kind = instruction.decoded.flow;
    if (kind != Flow::jump) instruction.next.push_back(kind == Flow::leave ? function_exit : index + 1);
    if (kind == Flow::jump || kind == Flow::branch)
      instruction.next.push_back(flow.instruction_at(instruction.decoded.target.value()));
    for (const std::uint32_t next : instruction.next) {
      if (next != function_exit) flow.instructions[next].previous.push_back(index);
    }
  }
  return flow;
}

SymbolicValue given(std::int16_t location) { return {{Definition::Kind::at_entry, location}}; }

TEST(SsaForm, FollowsAPointerThroughASpillAndALoop) {
  // push %rdi; 1: call *%rbx; dec %eax; jne 1b; pop %rsi; add $8,%rsi; mov 4(%rsi,%rbx,8),%eax; ret
  const FlowGraph flow = graph_of(x86_64, "57ffd3ffc875fa5e4883c6088b44de04c3");
  const SsaForm ssa(x86_64, flow);
  const MemoryAccess access = ssa.accesses(6).at(0);
  EXPECT_EQ(access.address.base, given(rdi) + 12);
  EXPECT_EQ(access.address.index, given(rbx));
  EXPECT_EQ(access.address.scale, 8);
  EXPECT_EQ(access.size, 4);
  EXPECT_EQ(ssa.frame_rule(3), std::pair(rsp, std::int64_t{16}));
  EXPECT_EQ(ssa.in(3, flags_location).definition.instruction, 2);
  EXPECT_EQ(ssa.in_register(1, rax).term.kind, Definition::Kind::merged);
}

TEST(SsaForm, TakesABitmapForAnArrayOfWords) {
  // bt %rdi,0x1000; ret
  const FlowGraph flow = graph_of(x86_64, "480fa33c2500100000c3");
  const SymbolicAddress address = SsaForm(x86_64, flow).accesses(0).at(0).address;
  EXPECT_EQ(address.base, SymbolicValue{.offset = 0x1000});
  EXPECT_EQ(address.scale, 8);
}

TEST(SsaForm, DoubtsASlotThatACalleeCanReach) {
  // push %rdi; mov %rsp,%rdi; call *%rbx; pop %rsi; ret
  const FlowGraph flow = graph_of(x86_64, "574889e7ffd35ec3");
  const SsaForm ssa(x86_64, flow);
  EXPECT_TRUE(ssa.load_of(ssa.in_register(4, rsi).term));
}

TEST(ResultSources, MergeInTheFrame) {
  // movl $-22,-4(%rsp); movl $-5,-8(%rsp); test %edi,%edi; je 1f; call *%rbx; mov %eax,-4(%rsp); 1: call *%rbx;
  // movslq -4(%rsp),%rax; ret
  const FlowGraph flow = graph_of(x86_64, "c74424fceaffffffc74424f8fbffffff85ff7406ffd3894424fcffd348634424fcc3");
  const ResultSources sources = find_result_sources(flow, x86_64);
  EXPECT_THAT(sources.calls, ElementsAre(4));
  EXPECT_THAT(sources.constants, ElementsAre(Pair(0, -22)));
}

TEST(ResultSources, PassThroughASelection) {
  // blr x1; mov w2, #-12; mov w3, #-14; cmp w0, #0; csel w0, w0, w2, ge; ret
  const FlowGraph flow = graph_of(arm64, "20003fd662018012a30180121f00007100a0821ac0035fd6");
  const ResultSources sources = find_result_sources(flow, arm64);
  EXPECT_THAT(sources.calls, ElementsAre(0));
  EXPECT_THAT(sources.constants, ElementsAre(Pair(1, -12)));
}

TEST(BranchValues, TellATargetFromAnEarlierInstruction) {
  // mov 0(%rip),%rdi; mov 16(%rdi),%rax; mov 8(%rax),%rax; call *%rax; ret
  const FlowGraph flow = graph_of(x86_64, "488b3d00000000488b4710488b4008ffd0c3");
  const KnownState state{[](std::uint64_t number) { return number * 0x100; },
                         [](std::uint64_t address, std::uint64_t /*bytes*/) { return address * 2; }};
  EXPECT_EQ(evaluate(indirect_target(flow, 1, 3), state), ((0x500 + 16) * 2 + 8) * 2);
  EXPECT_FALSE(indirect_target(flow, 0, 3));
}

TEST(BranchValues, TellABranchOnARegister) {
  // tbnz x1, #33, 1f; cbz w1, 1f; nop; 1: ret
  const FlowGraph flow = graph_of(arm64, "610008b7410000341f2003d5c0035fd6");
  for (const std::uint64_t x1 : {std::uint64_t{1} << 33, std::uint64_t{1}}) {
    const KnownState state{[&](std::uint64_t /*number*/) { return x1; }};
    EXPECT_EQ(evaluate(will_branch(arm64, flow.instructions[0]), state), x1 >> 33);
    EXPECT_EQ(evaluate(will_branch(arm64, flow.instructions[1]), state), x1 >> 33);
  }
}

}  // namespace
}  // namespace probeline
