"""The OpenCL back end. pyopencl is imported on first use, so the CPU works without it or a driver."""
