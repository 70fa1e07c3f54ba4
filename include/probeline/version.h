#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): programs test these with #if.
#define PROBELINE_VERSION_MAJOR 0
#define PROBELINE_VERSION_MINOR 1
#define PROBELINE_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
