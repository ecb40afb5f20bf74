// Stands in for PyTorch's switch of the graph optimizer. The optimizer would rewrite a graph into
// operators that were not selected, so it is off on every thread, and its passes are not compiled.
#include <torch/csrc/jit/passes/shape_analysis.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>

namespace torch::jit {

void setGraphExecutorOptimize(bool) {}

bool getGraphExecutorOptimize() { return false; }

// The executor calls this on each graph. Only the optimizer adds shapes to one, or reads them.
void EraseShapeInformation(const std::shared_ptr<Graph>&) {}

}  // namespace torch::jit
