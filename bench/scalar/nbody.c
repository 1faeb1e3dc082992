// Moves the sun and the four outer planets through `size` steps, and returns the bits of a sum of their coordinates.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Vector {
    double x, y, z;
} Vector;

typedef struct Body {
    Vector position, velocity;
    double mass;
} Body;

static const Body solar_system[5] = {
    {{0, 0, 0}, {0, 0, 0}, 39.47841760435743},
    {{4.841431, -1.160320, -0.103622}, {0.606326, 2.811987, -0.025218}, 0.037694},
    {{8.343367, 4.124799, -0.403523}, {-1.010774, 1.825662, 0.008416}, 0.011286},
    {{12.894370, -15.111151, -0.223308}, {1.082791, 0.868713, -0.010833}, 0.001724},
    {{15.379697, -25.919315, 0.179259}, {0.979091, 0.594699, -0.034756}, 0.002034},
};

static Vector difference(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static void add_scaled(Vector *sum, Vector step, double scale) {
    Vector old = *sum;
    *sum = (Vector){old.x + step.x * scale, old.y + step.y * scale, old.z + step.z * scale};
}

static void advance(Body *bodies, size_t count, double time) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++) {
            Vector apart = difference(bodies[i].position, bodies[j].position);
            double square = dot(apart, apart), pull = time / (square * sqrt(square));
            add_scaled(&bodies[i].velocity, apart, -(bodies[j].mass * pull));
            add_scaled(&bodies[j].velocity, apart, bodies[i].mass * pull);
        }
    for (size_t i = 0; i < count; i++) add_scaled(&bodies[i].position, bodies[i].velocity, time);
}

uint64_t benchmark(void *memory, size_t size) {
    Body *bodies = memory;
    for (size_t i = 0; i < 5; i++) bodies[i] = solar_system[i];
    for (size_t step = 0; step < size; step++) advance(bodies, 5, 0.01);
    double sum = 0;
    for (size_t i = 0; i < 5; i++) sum += dot(bodies[i].position, bodies[i].velocity);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}
