/* Where functions begin and end by .eh_frame, which stripping leaves in place. */
#pragma once

#include "object/image.h"
#include "object/spans.h"

/* Fills `functions`, which the caller frees, and sorts it. */
void functions_read(Elf *elf, span_vec *functions);
