#pragma once

/// Reads `input` to its end, under frames of every kind. Each byte makes a new call of `wait_for_input`.
void serve(int input);
