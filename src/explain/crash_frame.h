// One real frame of a report's stack, with what the registers prove about it.
#pragma once

#include <map>

#include "kernel_log/logged_report.h"
#include "statements/mapped_function.h"
#include "symbolize/decoder.h"

namespace probeline {

/// DWARF numbers them.
using FrameRegisters = std::array<std::optional<std::uint64_t>, 32>;
using MemoryWords = decltype(KnownState::in_memory);

/// The site of an instruction that has failed.
ResolvedSite site_of_fault(const OpenImage& image, const Position& position);

class CrashFrame {
 public:
  static CrashFrame at(MappedFunctions& functions, const LocatedFrame& located, bool is_return_address);
  CrashFrame(MappedFunction& code, ResolvedSite site, std::uint32_t instruction)
      : code_(&code),
        site_(std::move(site)),
        instruction_(instruction != none && code.values().reaches(instruction) ? instruction : none) {}

  MappedFunction& code() const { return *code_; }
  const ResolvedSite& site() const { return site_; }
  /// That failed, or that calls the frame inside this one. `none` if no known path leads there.
  std::uint32_t instruction() const { return instruction_; }
  const Instruction& decoded() const { return code_->flow().instructions[instruction_]; }
  SymbolicValue in_register(unsigned number) const { return code_->values().in_register(instruction_, number); }

  void take_registers(const LoggedReport& report);
  void take_registers(const FrameRegisters& registers);
  /// Learns what the frame has in its slots. The memory has to outlive it.
  void read_stack(const MemoryWords& memory);
  /// These are the ones that it has to keep, wherever it has them now. A tail call has pushed nothing.
  FrameRegisters registers_of_caller(bool is_tail_call = false) const;
  std::optional<std::uint64_t> return_address() const;
  /// For the caller that has entered it by this very call.
  void take_entry_values(const CrashFrame& caller);
  /// For a callee that was entered by this very call. False, with nothing taken, if the two contradict each other.
  bool take_arguments(const CrashFrame& callee);

  std::optional<std::uint64_t> number_of(SymbolicValue value) const;
  std::optional<std::uint64_t> number_in(unsigned register_number) const;
  std::optional<std::uint64_t> at_entry(unsigned register_number) const;

  /// The scope of each frame in the source, innermost first.
  std::vector<std::uint32_t> scopes() const;
  std::vector<Frame> lines() const;
  std::vector<ExplainedFrame> explained() const;
  /// That a scope has got to; null without the source.
  const Statement* statement_in(std::uint32_t scope) const;

 private:
  void learn(unsigned register_number, std::uint64_t number);
  void read_saved_registers(std::uint64_t frame_address);
  SourceLine line_of(std::uint32_t scope) const;
  std::vector<Value> variables_of(std::uint32_t scope) const;

  MappedFunction* code_;
  ResolvedSite site_;
  std::uint32_t instruction_;
  FrameRegisters registers_;
  const MemoryWords* memory_ = nullptr;
  std::map<Definition, std::uint64_t> terms_;
};

}  // namespace probeline
