// Facts as text, one record a line. The cached digest of a whole image and the dumps in testdata/dumps share it.
//
//   symbol NAME ADDRESS SIZE
//   function ID NAME FILE LINE
//   scope DEPTH FUNCTION_ID ENTRY CALL_FILE CALL_LINE LOW-HIGH...     in preorder
//   row ADDRESS FILE LINE stmt|-|trailing                             by address, then in table order
//
// An absent name or file is `-`, and an absent line 0.
#pragma once

#include <istream>

#include "facts.h"

namespace audit {

void print_records(const Facts& facts);
Facts read_records(std::istream& text);

}  // namespace audit
