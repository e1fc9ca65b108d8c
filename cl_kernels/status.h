// How a kernel says that its data is bad. It takes STATUS among its parameters, which the planner's
// `status_arguments` fill. After the run, the host raises the failure of the earliest launch that reported.

#define STATUS __global int *status, long status_offset, int status_code
#define REPORT_FAILURE() atomic_min(status + status_offset, status_code)
