// What the deciding branches of a run were about: the objects in its variables, the memory that it tested, and the
// capabilities that it asked for. It goes by the instructions, so it needs no source.
#pragma once

#include "causes/failure.h"
#include "why/function_run.h"

namespace probeline {

class GroundsFinder {
 public:
  /// Only objects with these tags are kept.
  explicit GroundsFinder(std::vector<std::string_view> tags) : tags_(std::move(tags)) {}

  /// Those that the run had in its variables up to a position.
  void add_objects(const FunctionRun& run, std::size_t end);
  /// The positions are those of branches or comparisons, and the last one decided.
  void add_conditions(const FunctionRun& run, const std::vector<std::size_t>& positions);
  /// Takes the call at a position, if it is a check of a capability that has failed. It returns true if there is
  /// nothing more to learn inside.
  bool add_check(const FunctionRun& run, std::size_t position, std::uint64_t result);

  Grounds grounds;

 private:
  void add_object(std::string_view variable, const Type& type, KnownBits pointer);
  void mark_as_tested(std::uint64_t address);
  void add_memory(const FunctionRun& run, ValueId id, std::optional<std::int64_t> compared_with, int depth = 0);

  std::vector<std::string_view> tags_;
};

}  // namespace probeline
