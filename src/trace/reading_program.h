// The BPF that stores a reading in its record.
#pragma once

#include "bpf/site_program.h"
#include "values/reading.h"

namespace probeline {

/// Makes what the program cannot evaluate missing, and gives the rest its place from `size` on.
void lay_out(Reading& reading, const bpf::SiteProgram& program, std::uint32_t& size);
/// A reading that would take the record past `largest` becomes missing too.
void lay_out_within(std::uint32_t largest, Reading& reading, const bpf::SiteProgram& program, std::uint32_t& size);
/// Fills its place in the record.
void emit_reading(bpf::SiteProgram& program, const Reading& reading);
/// Reads what the call has filled, going by `result`. It runs at the call's exit, with that note in the record.
void emit_output_reading(bpf::SiteProgram& program, const Reading& reading,
                         const Expression& result = read_register(host_arch().return_register));
/// The bytes that it takes in the record, without its parts and extras.
std::uint32_t size_in_record(const Reading& reading);

}  // namespace probeline
