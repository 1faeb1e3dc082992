// Embeds sentences with MiniLM, and prints how alike each is to the first. Given only one, it prints its embedding.
#include "minilm.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TOKENS = MINILM_RUN_SEQUENCE_LENGTH256_INPUT_IDS_COUNT,
    WIDTH = MINILM_RUN_SEQUENCE_LENGTH256_LAST_HIDDEN_STATE_COUNT / MOST_TOKENS,
    MOST_PIECES = 32768,
    LONGEST_WORD = 100,
};

static const struct {
    size_t length;
    int (*run)(minilm_context *, const int64_t *ids, const int64_t *mask, const int64_t *types, float *hidden);
} entries[] = {
    {16, minilm_run_sequence_length16},
    {64, minilm_run_sequence_length64},
    {256, minilm_run_sequence_length256},
};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "embed: %s\n", message);
    exit(1);
}

// ---- WordPiece

typedef struct Piece {
    char text[LONGEST_WORD + 4];
    int64_t id;
} Piece;

static Piece pieces[MOST_PIECES]; // sorted
static size_t piece_count;

// A piece starts with its text, so this compares pieces and strings alike.
static int compare_text(const void *left, const void *right) { return strcmp(left, right); }

static int64_t find_piece(const char *text) {
    const Piece *piece = bsearch(text, pieces, piece_count, sizeof *pieces, compare_text);
    return piece ? piece->id : -1;
}

static void read_vocabulary(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) fail("cannot open the vocabulary");
    for (Piece *piece = pieces; piece_count < MOST_PIECES && fgets(piece->text, sizeof piece->text, file); piece++) {
        piece->text[strcspn(piece->text, "\r\n")] = 0;
        piece->id = (int64_t)piece_count++;
    }
    fclose(file);
    qsort(pieces, piece_count, sizeof *pieces, compare_text);
    if (find_piece("[CLS]") < 0 || find_piece("[SEP]") < 0 || find_piece("[UNK]") < 0) fail("that is no vocab.txt");
}

// Takes the longest piece that fits, again and again. Returns how many, or 0 if the word cannot be spelled.
static size_t split_word(const char *word, size_t length, int64_t *ids) {
    size_t count = 0;
    if (length > LONGEST_WORD) return 0;
    for (size_t start = 0, end; start < length; start = end, count++) {
        char text[LONGEST_WORD + 3] = "##";
        for (size_t i = start; i < length; i++) text[2 + i - start] = (char)tolower((unsigned char)word[i]);
        for (end = length; (ids[count] = find_piece(start ? text : text + 2)) < 0; text[2 + end - start] = 0)
            if (--end == start) return 0;
    }
    return count;
}

static bool is_letter(char letter) {
    return letter && !isspace((unsigned char)letter) && !ispunct((unsigned char)letter);
}

// Cuts off what does not fit.
static size_t tokenize(const char *text, int64_t *ids) {
    size_t count = 0;
    ids[count++] = find_piece("[CLS]");
    for (size_t length; *text; text += length) {
        length = 1;
        if (isspace((unsigned char)*text)) continue;
        while (is_letter(*text) && is_letter(text[length])) length++;
        int64_t word[LONGEST_WORD];
        size_t parts = split_word(text, length, word);
        if (!parts) word[parts++] = find_piece("[UNK]");
        for (size_t i = 0; i < parts && count < MOST_TOKENS - 1; i++) ids[count++] = word[i];
    }
    ids[count++] = find_piece("[SEP]");
    return count;
}

// ---- Embeddings

static float dot(const float *left, const float *right) {
    float sum = 0;
    for (size_t i = 0; i < WIDTH; i++) sum += left[i] * right[i];
    return sum;
}

// The mean of the tokens' vectors, scaled to length 1.
static void embed(minilm_context *context, const char *text, float *embedding) {
    static float hidden[MOST_TOKENS * WIDTH];
    int64_t ids[MOST_TOKENS] = {0}, mask[MOST_TOKENS] = {0}, types[MOST_TOKENS] = {0};
    size_t count = tokenize(text, ids), entry = 0;
    for (size_t i = 0; i < count; i++) mask[i] = 1;
    while (entries[entry].length < count) entry++;
    if (entries[entry].run(context, ids, mask, types, hidden)) fail("the vocabulary does not fit the model");

    memset(embedding, 0, WIDTH * sizeof *embedding);
    for (size_t i = 0; i < count * WIDTH; i++) embedding[i % WIDTH] += hidden[i];
    float length = sqrtf(dot(embedding, embedding));
    for (size_t i = 0; i < WIDTH; i++) embedding[i] /= length;
}

int main(int count, char **words) {
    static minilm_context context;
    if (count < 3) fail("usage: embed vocab.txt SENTENCE [SENTENCE]...");
    if (minilm_init(&context) != MINILM_STATUS_OK) fail("this CPU cannot run the model");
    read_vocabulary(words[1]);
    float first[WIDTH], other[WIDTH];
    embed(&context, words[2], first);
    for (size_t i = 0; count == 3 && i < WIDTH; i++) printf("%.6f\n", first[i]);
    for (int i = 3; i < count; i++) {
        embed(&context, words[i], other);
        printf("%6.3f  %s\n", dot(first, other), words[i]);
    }
    return 0;
}
