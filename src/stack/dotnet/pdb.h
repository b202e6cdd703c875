/*
 * A portable PDB: the source line of each IL offset. It is copied whole, since the file may change
 * and no descriptor should stay open.
 */
#pragma once

#include "model/location.h"
#include "stack/dotnet/metadata.h"

struct pdb;

/* These give NULL for what is no portable PDB, or is larger than `most` bytes. */
struct pdb *pdb_read(int fd, size_t most);
struct pdb *pdb_inflate(struct span deflated, size_t size, size_t most);
/* Takes over `bytes`, which come from malloc(). */
struct pdb *pdb_new(uint8_t *bytes, size_t size);
void pdb_free(struct pdb *pdb);

size_t pdb_size(const struct pdb *pdb);
bool pdb_has_id(const struct pdb *pdb, const uint8_t id[METADATA_GUID_SIZE]);
/* Sets the frame's file, interned, and its line, if a row of MethodDef has any at that offset. */
void pdb_find_line(const struct pdb *pdb, uint32_t method, uint32_t il_offset, struct frame *frame);
