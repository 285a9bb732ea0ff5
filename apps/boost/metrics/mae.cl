float row_loss(Row row, float prediction) { return magnitude(prediction - row.label); }
