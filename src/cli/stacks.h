// Stacks as text, JSON and the folded lines of flame graphs.
#pragma once

#include "cli/console.h"
#include "probeline/stack.h"

namespace probeline::cli {

std::string stack_frame_text(const StackFrame& frame);
std::string stack_json(const std::vector<StackFrame>& stack);
/// `comm;outermost;...;innermost`
std::string folded_stack(std::string_view comm, const std::vector<StackFrame>& stack);
void print_stack(Console& console, const std::vector<StackFrame>& stack, std::string_view problem);

}  // namespace probeline::cli
