// Where a variable's bits are.
#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "model/expression.h"

namespace probeline {

struct Piece;
struct Variable;
/// The pieces are in order, from the variable's first bit, and there is at least one. Never empty.
using Storage = std::vector<Piece>;

struct Piece {
  static constexpr std::uint64_t all_the_rest = UINT64_MAX / 2;
  enum class Kind {
    missing,
    memory,            ///< `expression` is its address.
    value,             ///< `expression` itself: a register, a constant or something computed.
    implicit_pointer,  ///< It points `pointee_offset` bytes into something that has no address.
  };
  Kind kind = Kind::missing;
  Expression expression;
  std::uint64_t bits = all_the_rest;
  Error why_missing;
  const Variable* pointee_variable = nullptr;  ///< A reader gives this, and a site makes it `pointee`.
  std::shared_ptr<const Storage> pointee;
  std::uint64_t pointee_offset = 0;
  bool is_user_memory = false;
};

inline Storage missing_storage(Error why) { return {Piece{.why_missing = std::move(why)}}; }

inline Error optimized_out() { return make_error(ErrorKind::optimized_out, "it is optimized out"); }

}  // namespace probeline
