// Cox's partial likelihood, with Breslow's rule for ties. The range is the rows, in the order of
// their times: `order` has each one's row, and `ties` the first and last place with its time. A
// label above 0 is an event. Scans run between these kernels.

// The bound keeps the square of a risk, and of its reciprocal, within a float.
float log_hazard(float margin) { return bounded(margin, 20.0f); }

// From the last time to the first, so that a scan gives the hazard of all that are still at risk.
kernel void list_hazards(global const uint* order, global const float* margins,
                         global float* backwards) {
  const size_t at = get_global_id(0);
  backwards[get_global_size(0) - 1 - at] = exponential(log_hazard(margins[order[at]]));
}

kernel void list_events(global const uint* order, global const uint2* ties,
                        global const float* margins, global const float* labels,
                        global const float* risks, global float* shares, global float* squares,
                        global float* losses) {
  const size_t at = get_global_id(0), row = order[at];
  const float risk = risks[get_global_size(0) - 1 - ties[at].x];
  const float share = labels[row] > 0 ? reciprocal(risk) : 0;
  shares[at] = share;
  squares[at] = share * share;
  losses[at] = labels[row] > 0 ? logarithm(risk) - log_hazard(margins[row]) : 0;
}

kernel void differentiate_risks(global const uint* order, global const uint2* ties,
                                global const float* margins, global const float* labels,
                                global const float* shares, global const float* squares,
                                global float2* gradients) {
  const size_t at = get_global_id(0), row = order[at], last = ties[at].y;
  const float hazard = exponential(log_hazard(margins[row])), expected = hazard * shares[last];
  gradients[row] =
      (float2)(expected - (float)(labels[row] > 0), expected - hazard * hazard * squares[last]);
}
