/* Turns a symbol into the name of a frame. */
#pragma once

/*
 * Demangles C++ and Rust, and leaves out parameters, hashes, versions and the suffixes of a
 * compiler's copies (".cold", ".isra.0"). The result is interned.
 */
const char *demangle(const char *symbol);
