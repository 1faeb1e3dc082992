// Times a 512x512x512 float matmul with constant weights beside this core's FMA peak, in alternating rounds.
#include "ingot.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 512, ROUNDS = 31, CALLS = 5, CHAINS = 12, PEAK_STEPS = 4000000 };

static const char GRAPH[] = "export function @main(%x: f32[512,512], %w: f32[512,512]) -> (y: f32[512,512]) {\n"
                            "    %y: f32[512,512] = matmul %x, %w\n"
                            "    return %y\n"
                            "}\n";

static _Alignas(64) float x[SIZE][SIZE], w[SIZE][SIZE], y[SIZE][SIZE];

static void require(ingot_error *error) {
    if (!error) return;
    fprintf(stderr, "%s\n", ingot_error_message(error));
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Independent chains of FMAs, on registers alone. It is assembly so that no optimization level can change it.
static double measure_peak(void) {
    long steps = PEAK_STEPS;
    double start = now();
    __asm__ volatile("vzeroall\n"
                     "1:\n"
                     ".irp chain,0,1,2,3,4,5,6,7,8,9,10,11\n"
                     "vfmadd231ps %%ymm12, %%ymm13, %%ymm\\chain\n"
                     ".endr\n"
                     "dec %0\n"
                     "jnz 1b\n"
                     "vzeroupper"
                     : "+r"(steps)
                     :
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    return 16.0 * CHAINS * PEAK_STEPS / (now() - start);
}

// The inputs are small multiples of 1/8, so every sum is exact.
static bool result_is_right(void) {
    for (int row = 0; row < SIZE; row++) {
        for (int column = 0; column < SIZE; column++) {
            float sum = 0;
            for (int k = 0; k < SIZE; k++) sum += x[row][k] * w[k][column];
            if (y[row][column] != sum) return false;
        }
    }
    return true;
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median(double *numbers) {
    qsort(numbers, ROUNDS, sizeof *numbers, ascending);
    return numbers[ROUNDS / 2];
}

int main(void) {
    for (unsigned i = 0, seed = 1; i < 2 * SIZE * SIZE; i++) {
        seed = seed * 1664525 + 1013904223;
        (i % 2 ? x : w)[i / 2 / SIZE][i / 2 % SIZE] = (float)(seed >> 28) / 8 - 1;
    }
    ingot_model *model;
    ingot_options *options;
    ingot_program *program;
    require(ingot_model_from_memory(GRAPH, sizeof GRAPH - 1, "matmul.ir", &model));
    require(ingot_options_create(&options));
    require(ingot_options_set_constant(options, "w", INGOT_TYPE_FLOAT32, 2, (int64_t[]){SIZE, SIZE}, w));
    require(ingot_compile(model, options, &program));
    void *context = malloc(ingot_program_context_size(program));
    if (!context) return 1;
    require(ingot_program_init(program, context));

    double speeds[ROUNDS], peaks[ROUNDS], shares[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int call = 0; call < CALLS; call++)
            require(ingot_entry_run(ingot_program_entry(program, 0), context, (const void *[]){x}, (void *[]){y}));
        speeds[round] = 2.0 * SIZE * SIZE * SIZE * CALLS / (now() - start);
        peaks[round] = measure_peak();
        shares[round] = speeds[round] / peaks[round];
    }
    free(context);
    ingot_program_free(program);
    ingot_options_free(options);
    ingot_model_free(model);
    if (!result_is_right()) {
        fputs("the result is wrong\n", stderr);
        return 1;
    }
    printf("matmul %.1f GFLOP/s, FMA peak %.1f GFLOP/s: %.1f%% of peak (medians of %d rounds)\n", median(speeds) / 1e9,
           median(peaks) / 1e9, 100 * median(shares), ROUNDS);
    return 0;
}
