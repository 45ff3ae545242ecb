string name
float64 probability
