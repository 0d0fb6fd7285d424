// Speed baseline: Euler steps of the U(1) one-link model, each walker in one thread's registers.
// Prints walker-steps per second and Re <e^{iz}>.   Usage: u1_cuda WALKERS STEPS
// nvcc -O3 -arch=native [-DSINGLE] u1_cuda.cu
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifdef SINGLE
using real = float;
#else
using real = double;
#endif

constexpr real BETA = 1, KAPPA = 0.5, MU = 1, EPS = 1e-3;

// Threefry-2x32 with 20 rounds, as in cljax, then Box-Muller: two normals per call.
__device__ float2 normals(uint32_t a, uint32_t b) {
    const uint32_t key[3] = {1, 2, 1 ^ 2 ^ 0x1BD11BDA};
    const int turns[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    a += key[0];
    b += key[1];
#pragma unroll
    for (int group = 0; group < 5; group++) {
#pragma unroll
        for (int round = 0; round < 4; round++) {
            a += b;
            b = __funnelshift_l(b, b, turns[group % 2 * 4 + round]) ^ a;
        }
        a += key[(group + 1) % 3];
        b += key[(group + 2) % 3] + group + 1;
    }
    float radius = sqrtf(-2 * logf(((a >> 1) + 0.5f) * 0x1p-31f)), sine, cosine;
    sincospif(b * 0x1p-31f, &sine, &cosine);
    return {radius * cosine, radius * sine};
}

__device__ void step(real &x, real &y, float noise) {
    const real half = 0.5, s = sin(x), c = cos(x), up = exp(y), down = 1 / up;
    const real ch = half * (up + down), sh = half * (up - down);
    const real rising = half * exp(-MU) * up, falling = half * exp(MU) * down;
    const real ch_mu = KAPPA * (rising + falling), sh_mu = KAPPA * (rising - falling);
    const real det_re = 1 + c * ch_mu, det_im = -s * sh_mu, num_re = s * ch_mu, num_im = c * sh_mu;
    const real norm = 1 / (det_re * det_re + det_im * det_im);
    x += EPS * (-BETA * s * ch - (num_re * det_re + num_im * det_im) * norm) + sqrt(2 * EPS) * noise;
    y += EPS * (-BETA * c * sh - (num_im * det_re - num_re * det_im) * norm);
}

__global__ void walk(int walkers, int steps, double *sums) {
    const int walker = blockIdx.x * blockDim.x + threadIdx.x;
    if (walker >= walkers) return;
    real x = 0, y = 0;
    for (int n = 0; n < steps / 2; n++) {
        const float2 noise = normals(walker, n);
        step(x, y, noise.x);
        step(x, y, noise.y);
    }
    const double loop = cos(x) * exp(-y);
    if (isfinite(loop)) {
        atomicAdd(sums, loop);
        atomicAdd(sums + 1, 1.0);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const int walkers = atoi(argv[1]), steps = atoi(argv[2]);
    double *on_device, sums[2];
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaMalloc(&on_device, sizeof sums);
    for (int pass = 0; pass < 2; pass++) {  // the first pass warms up
        cudaMemset(on_device, 0, sizeof sums);
        cudaEventRecord(start);
        walk<<<(walkers + 255) / 256, 256>>>(walkers, steps, on_device);
        cudaEventRecord(stop);
    }
    cudaMemcpy(sums, on_device, sizeof sums, cudaMemcpyDeviceToHost);
    if (const cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("%.4g %.4f\n", 1e3 * walkers * steps / milliseconds, sums[0] / sums[1]);
}
