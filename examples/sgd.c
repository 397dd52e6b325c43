/* SGD in C, for the quadratic problem.
 *
 *   cc -O2 -o sgd examples/sgd.c
 *   sgd-theorems gate --command ./sgd --capabilities '{"problems": ["quadratic"]}'
 *
 * A real program would read the manifest with a JSON library.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char manifest[1 << 20];

static char *field(const char *key) {
    char *found = strstr(manifest, key);
    if (!found) exit(2);
    return found + strlen(key);
}

static double *numbers(const char *key, int count) {
    double *values = malloc(count * sizeof *values);
    char *at = field(key);
    for (int k = 0; k < count; k++) values[k] = strtod(at + strspn(at, " [],"), &at);
    return values;
}

static FILE *open_file(const char *key, const char *mode) {
    char path[4096];
    FILE *file = sscanf(field(key), " \"%4095[^\"]", path) == 1 ? fopen(path, mode) : NULL;
    if (!file) exit(2);
    return file;
}

int main(int argc, char **argv) {
    FILE *file = fopen(argv[argc - 1], "r");
    if (!file || !fread(manifest, 1, sizeof manifest - 1, file)) return 2;
    int steps = atoi(field("\"steps\":")), d = atoi(field("\"dimension\":"));
    size_t size = (size_t)d * atoi(field("\"replicates\":"));
    double *hessian = numbers("\"hessian\":", d * d), *minimizer = numbers("\"minimizer\":", d);
    double *rates = numbers("\"learning_rates\":", steps), *start = numbers("\"start\":", d);
    double *batches = numbers("\"batch_sizes\":", steps);
    FILE *samples = open_file("\"samples\":", "rb"), *iterates = open_file("\"iterates\":", "wb");

    double *theta = malloc(3 * size * sizeof *theta), *gradient = theta + size, *noise = gradient + size;
    for (size_t n = 0; n < size; n++) theta[n] = start[n % d];
    for (int i = 0; i < steps; i++) {
        for (size_t n = 0; n < size; n++) {
            gradient[n] = 0;
            for (int k = 0; k < d; k++)
                gradient[n] += hessian[n % d * d + k] * (theta[n - n % d + k] - minimizer[k]);
        }
        for (int j = 0; j < batches[i]; j++) {
            if (fread(noise, sizeof *noise, size, samples) != size) return 2;
            for (size_t n = 0; n < size; n++) gradient[n] += noise[n] / batches[i];
        }
        for (size_t n = 0; n < size; n++) theta[n] -= rates[i] * gradient[n];
        fwrite(theta, sizeof *theta, size, iterates);
    }
    return fclose(iterates) != 0;
}
