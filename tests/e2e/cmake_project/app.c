// Runs a model on the eight numbers that follow its path, and prints the eight results.
#include <ptmobile.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ptmobile_status status) {
  if (status == PTMOBILE_OK) return;
  fprintf(stderr, "error: %s\n", ptmobile_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 10) return 2;
  const int64_t shape[] = {8};
  float x[8], y[8];
  for (int i = 0; i < 8; ++i) x[i] = strtof(argv[i + 2], NULL);

  ptmobile_model* model;
  ptmobile_value *input, *output;
  check(ptmobile_model_from_file(argv[1], NULL, &model));
  check(ptmobile_value_new_tensor(PTMOBILE_FLOAT32, shape, 1, x, sizeof x, &input));
  check(ptmobile_model_call(model, "forward", &input, 1, NULL, &output));
  check(ptmobile_value_copy_tensor(output, PTMOBILE_FLOAT32, y, sizeof y));
  for (int i = 0; i < 8; ++i) printf("%g\n", y[i]);

  ptmobile_value_free(output);
  ptmobile_value_free(input);
  ptmobile_model_free(model);
  return 0;
}
