/* Any bytes as a segment of history, and as a frame, whose checksum a mutation would rarely meet.
 */
#include <stdlib.h>
#include <string.h>

#include "format/dump.h"
#include "history/player.h"
#include "history/segment.h"
#include "model/settings.h"

enum {
	MOST_STEPS = 8,
};

static void show(struct source *source, FILE *out)
{
	struct settings settings = settings_default();
	struct column_view view = { source_snapshot(source), &settings };
	struct table_style style = { .width = 80 };

	table_write_text(out, &view, style);
	dump_write_json(out, &view);
	dump_write_text(out, &view, (struct dump_style){ .text = style, .idle_processes = true });
	if (view.table->processes.count) {
		source->ops->sample(source,
				    &(struct focus){ view.table->processes.at[0]->id, true }, NULL);
		profile_free(source->ops->take_samples(source));
	}
	table_release(view.table);
}

static void replay(const byte_vec *segment)
{
	struct archive *archive = archive_in_memory();
	struct player *player = player_new(archive);
	struct source *source = player_source(player);
	FILE *out = fopen("/dev/null", "we");

	archive->ops->create(archive, &(struct segment_name){ .sequence = 1 }, NULL);
	archive->ops->append(archive, segment, NULL);
	for (int i = 0;
	     i < MOST_STEPS && source->ops->seek(source, i ? SEEK_BACK : SEEK_LATEST, 0, NULL); i++)
		show(source, out);
	fclose(out);
	player_free(player);
	archive->ops->close(archive);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Half of the time, the frames of a true segment take its place, for mutations to start from. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	struct inflater *inflater = inflater_new();
	record_vec records = { 0 };
	byte_vec frame = { 0 };
	size_t length = 0;

	segment_list(&(byte_vec){ data, size, size }, &records);
	/* Messages that follow one another are read as one, with their lists joined. */
	uint8_t *joined = xmalloc(most);

	for (size_t i = 0; records.count && i <= seed % records.count; i++)
		if (segment_inflate(inflater, &records.at[i], &frame) &&
		    frame.count <= most - length)
			length =
				(uint8_t *)mempcpy(joined + length, frame.at, frame.count) - joined;
	if (length && seed & 256)
		memcpy(data, joined, size = length);
	free(joined);
	vec_free(&frame);
	vec_free(&records);
	inflater_free(inflater);
	return LLVMFuzzerMutate(data, size, most);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	byte_vec bytes = { (uint8_t *)data, size, size }, wrapped = { 0 };
	struct deflater *deflater = deflater_new();

	replay(&bytes);
	segment_begin(&wrapped);
	segment_add(deflater, &bytes, 1, RECORD_KEY, &wrapped);
	replay(&wrapped);
	vec_free(&wrapped);
	deflater_free(deflater);
	return 0;
}
