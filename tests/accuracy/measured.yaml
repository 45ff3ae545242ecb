# The current figures, at default settings. `aga eval NAME --record` writes them.
ablation:
  complete: {'COIL, 1 view': 95.2, 'COIL, 5 views': 99.2, 'LM-O, 1 view': 93.8, 'LM-O, 5 views': 98.7}
  no AGA:
    COIL, 1 view: 95.2
    COIL, 5 views: 99.2
    LM-O, 1 view: 93.9
    LM-O, 5 views: 98.8
    COIL, complete's gain: 0.0
    COIL, complete's gain, 95%: [-0.2, 0.3]
    LM-O, complete's gain: -0.1
    LM-O, complete's gain, 95%: [-0.3, 0.1]
  AGA for depth only:
    COIL, 1 view: 95.2
    COIL, 5 views: 99.3
    LM-O, 1 view: 93.9
    LM-O, 5 views: 98.8
    COIL, complete's gain: 0.0
    COIL, complete's gain, 95%: [-0.1, 0.2]
    LM-O, complete's gain: 0.0
    LM-O, complete's gain, 95%: [-0.2, 0.1]
  AGA for pose only:
    COIL, 1 view: 95.2
    COIL, 5 views: 99.2
    LM-O, 1 view: 93.8
    LM-O, 5 views: 98.7
    COIL, complete's gain: 0.1
    COIL, complete's gain, 95%: [0.0, 0.2]
    LM-O, complete's gain: 0.1
    LM-O, complete's gain, 95%: [-0.1, 0.2]
  image-space copies in place of AGA:
    COIL, 1 view: 95.2
    COIL, 5 views: 99.3
    LM-O, 1 view: 93.9
    LM-O, 5 views: 98.7
    COIL, complete's gain: 0.0
    COIL, complete's gain, 95%: [-0.2, 0.2]
    LM-O, complete's gain: -0.1
    LM-O, complete's gain, 95%: [-0.3, 0.2]
  image-space copies beside AGA:
    COIL, 1 view: 95.2
    COIL, 5 views: 99.3
    LM-O, 1 view: 93.9
    LM-O, 5 views: 98.7
    COIL, complete's gain: 0.0
    COIL, complete's gain, 95%: [-0.1, 0.1]
    LM-O, complete's gain: -0.1
    LM-O, complete's gain, 95%: [-0.2, 0.1]
  input masking:
    COIL, 1 view: 94.7
    COIL, 5 views: 99.1
    LM-O, 1 view: 93.9
    LM-O, 5 views: 98.8
    COIL, complete's gain: 0.5
    COIL, complete's gain, 95%: [0.0, 1.0]
    LM-O, complete's gain: -0.1
    LM-O, complete's gain, 95%: [-0.8, 0.6]
  no colour features:
    COIL, 1 view: 93.3
    COIL, 5 views: 99.2
    LM-O, 1 view: 92.8
    LM-O, 5 views: 98.7
    COIL, complete's gain: 2.0
    COIL, complete's gain, 95%: [1.1, 2.9]
    LM-O, complete's gain: 1.0
    LM-O, complete's gain, 95%: [0.3, 1.7]
  no learned metric:
    COIL, 1 view: 90.7
    COIL, 5 views: 98.4
    LM-O, 1 view: 93.7
    LM-O, 5 views: 98.8
    COIL, complete's gain: 4.5
    COIL, complete's gain, 95%: [3.4, 5.6]
    LM-O, complete's gain: 0.1
    LM-O, complete's gain, 95%: [-0.6, 0.8]
  plain features:
    COIL, 1 view: 87.9
    COIL, 5 views: 96.6
    LM-O, 1 view: 92.9
    LM-O, 5 views: 98.5
    COIL, complete's gain: 7.3
    COIL, complete's gain, 95%: [6.1, 8.6]
    LM-O, complete's gain: 1.0
    LM-O, complete's gain, 95%: [0.0, 1.9]
  plain features, SVM:
    COIL, 1 view: 86.4
    COIL, 5 views: 95.6
    LM-O, 1 view: 92.5
    LM-O, 5 views: 98.5
    COIL, complete's gain: 8.8
    COIL, complete's gain, 95%: [7.3, 10.4]
    LM-O, complete's gain: 1.3
    LM-O, complete's gain, 95%: [0.2, 2.4]
  plain features, SVM, the paper's AGA:
    COIL, 1 view: 79.6
    COIL, 5 views: 91.4
    LM-O, 1 view: 89.9
    LM-O, 5 views: 98.0
    COIL, complete's gain: 15.6
    COIL, complete's gain, 95%: [13.8, 17.6]
    LM-O, complete's gain: 3.9
    LM-O, complete's gain, 95%: [2.8, 5.1]
attributes:
  aga_ros: {'true, stated %': 72.1, 'false, not stated %': 96.1, colour: 0.99, shape: 0.94, material: 0.93, parts: 0.95}
  describe: {'true, stated %': 81.5, 'false, not stated %': 97.9, colour: 0.99, shape: 0.97, material: 0.97, parts: 0.99}
attributes, share 0.1:
  aga_ros: {'true, stated %': 72.6, 'false, not stated %': 96.3, colour: 0.99, shape: 0.95, material: 0.94, parts: 0.93}
  describe: {'true, stated %': 81.5, 'false, not stated %': 97.6}
augmentation:
  aga_ros:
    'harsh: right label %, with 3% of strangers named': 62.364
    'unchanged: right label %, with 3% of strangers named': 79.273
    'harsh: right label %, with 3% of strangers named, 95%': [58.571, 66.085]
    'unchanged: right label %, with 3% of strangers named, 95%': [75.022, 83.154]
  no synthesis:
    'harsh: right label %, with 3% of strangers named': 59.309
    'harsh: synthesis''s gain': 3.055
    'unchanged: right label %, with 3% of strangers named': 77.818
    'unchanged: synthesis''s gain': 1.455
    'harsh: right label %, with 3% of strangers named, 95%': [55.238, 63.457]
    'harsh: synthesis''s gain, 95%': [0.903, 4.887]
    'unchanged: right label %, with 3% of strangers named, 95%': [73.688, 81.735]
    'unchanged: synthesis''s gain, 95%': [0.182, 2.82]
  copies of the picture:
    'harsh: right label %, with 3% of strangers named': 61.418
    'harsh: synthesis''s gain': 0.945
    'unchanged: right label %, with 3% of strangers named': 80.273
    'unchanged: synthesis''s gain': -1.0
    'harsh: right label %, with 3% of strangers named, 95%': [57.562, 65.267]
    'harsh: synthesis''s gain, 95%': [-0.311, 2.233]
    'unchanged: right label %, with 3% of strangers named, 95%': [76.071, 84.012]
    'unchanged: synthesis''s gain, 95%': [-2.114, 0.0]
cabinet:
  aga_ros, by detect: {sightings: 57, found %: 100.0, placed %: 100.0, false labels: 0, upright %: 100.0, 'spread cm, median': 5.563, 'spread cm, 95th percentile': 7.425, network calls: 895, megapixels: 33.075, pose right %: 98.246, pose wrong %: 0.0, median degrees: 2.54, median cm: 7.116, ambiguous %: 100.0, in 95% ellipsoid %: 98.214}
  SIFT and RANSAC, by detect: {pose right %: 0.0, pose wrong %: .nan, median degrees: .nan, median cm: .nan}
  ICP alone, by detect: {pose right %: 24.561, pose wrong %: 71.154, median degrees: 89.781, median cm: 23.489}
  aga_ros, by track: {sightings: 57, found %: 100.0, placed %: 100.0, false labels: 0, upright %: 100.0, 'spread cm, median': 2.998, 'spread cm, 95th percentile': 4.967, network calls: 863, megapixels: 32.325, pose right %: 100.0, pose wrong %: 0.0, median degrees: 2.661, median cm: 5.152, ambiguous %: 100.0, in 95% ellipsoid %: 100.0}
  SIFT and RANSAC, by track: {pose right %: 0.0, pose wrong %: .nan, median degrees: .nan, median cm: .nan}
  ICP alone, by track: {pose right %: 24.561, pose wrong %: 70.588, median degrees: 89.757, median cm: 23.006}
click:
  aga_ros: {mean IoU: 0.791}
  aga_ros without depth: {mean IoU: 0.733}
click, share 0.08:
  aga_ros: {mean IoU: 0.81}
  aga_ros without depth: {mean IoU: 0.71}
coil:
  aga_ros:
    mean: 95.2
    mean, 95%: [93.4, 96.7]
    unchanged: 96.4
    far: 95.3
    rolled: 94.4
    relit: 94.9
  colour histogram:
    mean: 84.7
    mean, 95%: [83.1, 86.4]
    unchanged: 96.4
    far: 95.4
    rolled: 96.4
    relit: 50.7
  MobileNetV3, masked input:
    mean: 80.6
    mean, 95%: [77.7, 83.2]
    unchanged: 86.2
    far: 76.8
    rolled: 75.1
    relit: 84.3
  DINOv2-S, masked input:
    mean: 83.0
    mean, 95%: [80.8, 85.1]
    unchanged: 87.5
    far: 78.3
    rolled: 80.1
    relit: 86.4
coil, share 0.2:
  aga_ros: {unchanged: 99.1, far: 99.1, rolled: 100, relit: 100}
coke:
  aga_ros: {found %: 92.405, false frames: 0, network calls: 112, megapixels: 3.22}
  aga_ros at 10 Hz: {found %: 88.462, false frames: 0, network calls: 131, megapixels: 3.629}
  CSRT: {found %: 92.405, false frames: 0}
  CSRT at 10 Hz: {found %: 92.308, false frames: 0}
  aga_ros, shifted boxes: {found %: 92.278, false frames: 0.0, network calls: 100.6, megapixels: 2.978}
  CSRT, shifted boxes: {found %: 75.696, false frames: 0.0}
  aga_ros at 10 Hz, shifted boxes: {found %: 92.308, false frames: 0.0, network calls: 109.0, megapixels: 3.267}
  CSRT at 10 Hz, shifted boxes: {found %: 76.154, false frames: 0.1}
conveyor:
  aga_ros: {reference frames: 37, found %: 100.0, track ids: 1, depth within 5%: 100.0, false labels: 0, network calls: 105, megapixels: 2.873}
demo:
  aga_ros: {found %: 100.0, network calls: 85, megapixels: 2.52}
  aga_ros, one detect: {found %: 100.0, network calls: 35, megapixels: 0.891}
depth:
  aga_ros: {within 3%: 88.4, over 10% off: 1.0, no answer: 7.6}
  SGBM median: {within 3%: 79.9, over 10% off: 6.3, no answer: 10.6}
discovery:
  aga_ros: {F1: 88.3, precision: 91.5, recall: 85.3}
  plane and clusters: {F1: 63.0}
discovery, share 0.25:
  aga_ros: {F1: 92.7}
estimated:
  aga_ros: {median error %: 5, 90th percentile error %: 34}
  a constant: {median error %: 13, 90th percentile error %: 38}
estimated, share 0.5:
  aga_ros: {median error %: 5.7, 90th percentile error %: 27.1, answered %: 90.0}
frozen:
  frozen features, COIL: {elongated: 99.4, textured: 99.2, shiny: 76.5, boxy: 99.7}
  frozen features: {elongated: 90.4, textured: 96.0, shiny: 87.6, boxy: 98.9}
galleries:
  1 enrolled:
    right label %: 97.3
    right label %, 95%: [89.5, 100]
    strangers named %: 0.7
    strangers named %, 95%: [0.2, 1.4]
    calibration error: 0.02
  10 enrolled:
    right label %: 91.6
    right label %, 95%: [87.6, 95.1]
    strangers named %: 2.0
    strangers named %, 95%: [1.0, 3.1]
    calibration error: 0.05
  100 enrolled:
    right label %: 86.5
    right label %, 95%: [82.4, 90.8]
    strangers named %: 1.2
    strangers named %, 95%: [0.0, 2.7]
    calibration error: 0.07
  1000 enrolled:
    right label %: 83.8
    right label %, 95%: [77.9, 89.3]
    strangers named %: 0.7
    strangers named %, 95%: [0.0, 1.7]
    calibration error: 0.08
galleries, share 0.1:
  1 enrolled: {right label %: 96.4}
  10 enrolled: {right label %: 93.2, strangers named %: 0}
  100 enrolled: {right label %: 90.9, strangers named %: 0}
grocery:
  aga_ros:
    right nearest %: 92.778
    right label %: 42.222
    strangers named %: 7.778
    right nearest %, 95%: [88.037, 95.731]
    right label %, 95%: [35.243, 49.526]
    strangers named %, 95%: [4.689, 12.631]
  SIFT and homography: {right nearest %: 85.0, right label %: 85.0, strangers named %: 90.0}
  DINOv2-S: {right nearest %: 74.4}
grocery, share 0.15:
  aga_ros: {right nearest %: 92.6, right label %: 37, strangers named %: 18.5}
grocery_photo:
  aga_ros:
    right nearest %: 92.222
    right label %: 85.556
    strangers named %: 29.444
    right nearest %, 95%: [87.369, 95.311]
    right label %, 95%: [79.677, 89.948]
    strangers named %, 95%: [23.271, 36.477]
grocery_photo, share 0.15:
  aga_ros:
    right nearest %: 96.296
    right label %: 88.889
    strangers named %: 37.037
    right nearest %, 95%: [81.717, 99.343]
    right label %, 95%: [71.942, 96.148]
    strangers named %, 95%: [21.533, 55.771]
handheld:
  aga_ros: {found %: 77.473, false frames: 0, network calls: 654, megapixels: 17.023}
  CSRT: {found %: 12.088, false frames: 0, ms a frame: 16.075}
  aga_ros, shifted boxes: {found %: 73.352, false frames: 0.4, ms a frame: 10.704, network calls: 658.4, megapixels: 17.309}
  CSRT, shifted boxes: {found %: 67.527, false frames: 0.0, ms a frame: 15.892}
  aga_ros at 10 Hz: {found %: 72.727, false frames: 0, network calls: 583, megapixels: 15.152}
  CSRT at 10 Hz: {found %: 48.76, false frames: 14, ms a frame: 13.746}
  aga_ros at 10 Hz, shifted boxes: {found %: 66.777, false frames: 0.0, ms a frame: 27.423, network calls: 599.7, megapixels: 16.125}
  CSRT at 10 Hz, shifted boxes: {found %: 43.306, false frames: 29.0, ms a frame: 13.617}
harsh:
  aga_ros:
    right label %: 70.564
    strangers named %: 6.167
    calibration error: 0.062
    right label %, 95%: [66.424, 74.431]
    strangers named %, 95%: [4.673, 7.733]
  overexposed:
    right label %: 71.727
    strangers named %: 3.417
    calibration error: 0.08
    right label %, 95%: [66.842, 76.291]
    strangers named %, 95%: [1.407, 5.605]
  dark:
    right label %: 71.091
    strangers named %: 2.25
    calibration error: 0.089
    right label %, 95%: [65.76, 76.333]
    strangers named %, 95%: [0.833, 4.0]
  tinted:
    right label %: 78.818
    strangers named %: 3.5
    calibration error: 0.06
    right label %, 95%: [74.58, 82.73]
    strangers named %, 95%: [1.47, 6.086]
  grey:
    right label %: 75.273
    strangers named %: 17.0
    calibration error: 0.073
    right label %, 95%: [70.401, 80.195]
    strangers named %, 95%: [13.609, 20.505]
  half hidden:
    right label %: 55.909
    strangers named %: 4.667
    calibration error: 0.137
    right label %, 95%: [50.587, 61.325]
    strangers named %, 95%: [2.248, 7.653]
harsh, share 0.1:
  aga_ros:
    right label %: 71.818
    strangers named %: 0.0
    calibration error: 0.107
    right label %, 95%: [56.0, 86.25]
    strangers named %, 95%: [0.0, 0.0]
  overexposed:
    right label %: 70.455
    strangers named %: 0.0
    calibration error: 0.123
    right label %, 95%: [36.83, 100.0]
    strangers named %, 95%: [0.0, 0.0]
  dark:
    right label %: 68.182
    strangers named %: 0.0
    calibration error: 0.144
    right label %, 95%: [50.0, 85.005]
    strangers named %, 95%: [0.0, 0.0]
  tinted:
    right label %: 79.545
    strangers named %: 0.0
    calibration error: 0.107
    right label %, 95%: [55.556, 100.0]
    strangers named %, 95%: [0.0, 0.0]
  grey:
    right label %: 77.273
    strangers named %: 0.0
    calibration error: 0.066
    right label %, 95%: [50.0, 100.0]
    strangers named %, 95%: [0.0, 0.0]
  half hidden:
    right label %: 63.636
    strangers named %: 0.0
    calibration error: 0.159
    right label %, 95%: [38.095, 86.364]
    strangers named %, 95%: [0.0, 0.0]
held:
  aga_ros: {IoU of 0.8 %: 72.5}
  aga_ros with no prompt: {IoU of 0.8 %: 77.5}
held, share 0.25:
  aga_ros: {mean IoU: 0.81}
  aga_ros with no prompt: {mean IoU: 0.91}
kitchen:
  aga_ros: {sightings: 272, found %: 93.015, placed %: 93.015, false labels: 0, upright %: 100.0, 'spread cm, median': 1.129, 'spread cm, 95th percentile': 2.286, network calls: 367, megapixels: 9.366, pose right %: 92.279, pose wrong %: 0.0, median degrees: 2.477, median cm: 1.328, ambiguous %: 49.802, in 95% ellipsoid %: 93.676}
  SIFT and RANSAC: {pose right %: 44.5, pose wrong %: 0}
  ICP alone: {pose right %: 91.5, pose wrong %: 0.4}
lmo:
  aga_ros:
    unchanged: 96.0
    unchanged, 95%: [94.5, 97.2]
  colour histogram:
    unchanged: 85.9
    unchanged, 95%: [83.0, 88.8]
  MobileNetV3, masked input:
    unchanged: 85.2
    unchanged, 95%: [80.6, 89.4]
  DINOv2-S, masked input:
    unchanged: 90.0
    unchanged, 95%: [86.0, 93.2]
lmo, share 0.12:
  aga_ros: {unchanged: 95.6}
map_cost:
  aga_ros: {entries: 1000, 'ms a frame, mean': 1.982, 'ms a frame, 99th percentile': 9.86, MB after 20 min: 901.391, MB after 40 min: 901.496, MB after 60 min: 901.609}
map_scenes:
  kitchen: {objects: 5, one entry within 5 cm %: 60.0, 'error cm, median': 4.618, 'error cm, largest': 5.728}
  shelf: {objects: 4, one entry within 5 cm %: 100.0, 'error cm, median': 1.748, 'error cm, largest': 2.29}
masking:
  multi-layer masking: {mask 0.75: 91.5, '1.0': 95.0, '1.25': 92.4, the search's masks: 73.1}
  box only:
    mask 0.75: 87.2
    '1.0': 86.1
    '1.25': 81.9
    the search's masks: 69.4
    and on the search's: 3.7
    and on the search's, 95%: [0.9, 6.5]
  input masking:
    mask 0.75: 90.8
    '1.0': 95.1
    '1.25': 90.8
    the search's masks: 71.7
    and on the search's: 1.4
    and on the search's, 95%: [-0.9, 3.7]
  early mask-and-blend: {mask 0.75: 90.9, '1.0': 95.3, '1.25': 91.4, the search's masks: 73.3, and on the search's: -0.2}
  last-layer masking: {mask 0.75: 91.2, '1.0': 92.8, '1.25': 89.6, the search's masks: 73.5, and on the search's: -0.4}
matchers:
  cosine:
    COIL top-1 %: 95.2
    COIL top-1 %, 95%: [93.9, 96.3]
    LM-O top-1 %: 94.3
    LM-O top-1 %, 95%: [93.0, 95.5]
    10 masks against 1,000 views, ms: 3
    bytes a view: 20480
  musl:
    COIL top-1 %: 91.4
    COIL top-1 %, 95%: [89.9, 92.8]
    LM-O top-1 %: 89.3
    LM-O top-1 %, 95%: [87.8, 90.9]
    10 masks against 1,000 views, ms: 8
    bytes a view: 680
matchers, share 0.1:
  musl: {COIL top-1 %: 100, LM-O top-1 %: 94.3}
more_views:
  aga_ros, 1 view: {F1: 71.105, precision: 71.774, recall: 70.449, false labels: 105, ghosts a frame: 0.039}
  SIFT and homography, 1 view: {F1: 3.101, precision: 75.0, recall: 1.583, false labels: 2, ghosts a frame: 0.013}
  aga_ros, 6 views: {F1: 83.427, precision: 89.189, recall: 78.364, false labels: 36, ghosts a frame: 0.013}
  SIFT and homography, 6 views: {F1: 11.22, precision: 74.194, recall: 6.069, false labels: 8, ghosts a frame: 0.013}
more_views, share 0.1:
  aga_ros, 1 view: {F1: 75.0, precision: 84.615, recall: 67.347, false labels: 6, ghosts a frame: 0.0}
  aga_ros, 6 views: {F1: 77.083, precision: 78.723, recall: 75.51, false labels: 10, ghosts a frame: 0.0}
musl:
  'known: random': {K = 1: 51, K = 20: 78}
  'known: MuSL': {K = 5: 63}
musl, share 0.2:
  'known: MuSL': {K = 1: 56.6, K = 3: 63.4}
panning:
  aga_ros: {found %: 82.309, mean IoU: 0.674, false frames %: 5.156}
  detect, in every fifth frame: {found %: 84.1, mean IoU: 0.69, false frames %: 6.6}
panning, share 0.1:
  aga_ros: {found %: 91.1, mean IoU: 0.77, false frames %: 0}
photos:
  aga_ros:
    right nearest %: 97.619
    right label %: 92.857
    right nearest %, 95%: [87.679, 99.578]
    right label %, 95%: [80.991, 97.541]
  colour histogram:
    right nearest %: 33.3
    right nearest %, 95%: [21.0, 48.4]
  MobileNetV3, masked input:
    right nearest %: 83.3
    right nearest %, 95%: [69.4, 91.7]
  DINOv2-S, masked input:
    right nearest %: 88.1
    right nearest %, 95%: [75.0, 94.8]
phrases:
  aga_ros:
    best answer right %: 77.4
    best answer right %, 95%: [60.2, 88.6]
    absent, found %: 0
    absent, found %, 95%: [0, 11.7]
phrases, share 0.3:
  aga_ros: {best answer right %: 66.7, 'absent, found %': 0}
pose:
  aga_ros: {pose right %: 79.231, pose wrong %: 0.943, median degrees: 1.843, median cm: 0.173, ambiguous %: 21.698, in 95% ellipsoid %: 98.113}
  SIFT and RANSAC: {pose right %: 32.3, pose wrong %: 2.2}
  ICP alone: {pose right %: 36.9, pose wrong %: 37.2}
  aga_ros, one camera: {pose right %: 50.769, pose wrong %: 2.632, median degrees: 1.737, median cm: 0.676, ambiguous %: 18.421, in 95% ellipsoid %: 100.0}
pose, share 0.15:
  aga_ros: {pose right %: 60, pose wrong %: 0, median degrees: 1.2}
pose_plain:
  aga_ros: {sightings: 331, named %: 90.332, poses: 263, 'right, of those named %': 82.274, ambiguous %: 76.046, sure and wrong %: 3.042, wrong beyond its symmetries %: 4.943}
pose_plain, share 0.15:
  aga_ros: {sightings: 53, named %: 84.906, poses: 28, 'right, of those named %': 57.778, ambiguous %: 64.286, sure and wrong %: 3.571, wrong beyond its symmetries %: 7.143}
pose_turned:
  aga_ros: {pose right %: 80.0, pose wrong %: 3.571, median degrees: 2.075, median cm: 0.219, ambiguous %: 14.286, in 95% ellipsoid %: 92.857}
  SIFT and RANSAC: {pose right %: 24.6, pose wrong %: 5.6}
  ICP alone: {pose right %: 15.4, pose wrong %: 56.9}
  aga_ros, one camera: {pose right %: 60.0, pose wrong %: 0.0, median degrees: 1.926, median cm: 0.565, ambiguous %: 13.333, in 95% ellipsoid %: 95.556}
pose_turned, share 0.15:
  aga_ros: {pose right %: 40, pose wrong %: 0}
ranking:
  aga_ros, COIL: {elongated: 99.8, textured: 99.0, shiny: 87.1, boxy: 100}
  aga_ros: {elongated: 91.9, textured: 95.5, shiny: 89.6, boxy: 99.0}
ranking, share 0.25:
  aga_ros: {elongated: 96.1, textured: 96.9, shiny: 75.8, boxy: 99}
  aga_ros, COIL: {textured: 98.4, shiny: 90.6, boxy: 100}
search:
  aga_ros: {F1: 72.975, precision: 78.244, recall: 68.372, false labels: 223, ghosts a frame: 0.046}
  SIFT and homography: {F1: 2.2, ghosts a frame: 0.01}
search, share 0.15:
  aga_ros: {F1: 66.4, precision: 74.1, recall: 60.2, ghosts a frame: 0}
selection:
  selected features: {colour: 0.974, shape: 0.937, material: 0.861, parts: 0.935, wheel against metal things without one: 0.78}
  all features: {colour: 0.975, shape: 0.943, material: 0.851, parts: 0.937, wheel against metal things without one: 0.78}
shelf:
  aga_ros: {sightings: 56, found %: 83.929, placed %: 78.571, false labels: 0, upright %: 100.0, 'spread cm, median': 0.552, 'spread cm, 95th percentile': 2.484, network calls: 841, megapixels: 18.541, pose right %: 78.571, pose wrong %: 0.0, median degrees: 2.626, median cm: 0.569, ambiguous %: 0.0, in 95% ellipsoid %: 100.0}
  SIFT and RANSAC: {pose right %: 51.8, pose wrong %: 3.2}
  ICP alone: {pose right %: 67.9, pose wrong %: 0}
solids:
  aga_ros: {centre cm: 1.3, size %: 14, long axis degrees: 1.4, located %: 89, in 95% ellipsoid %: 90}
  aga_ros, 95th percentile: {centre cm: 5.5, size %: 43, long axis degrees: 13}
solids, share 0.15:
  aga_ros: {located %: 84.9, in 95% ellipsoid %: 88.9, size %: 14.9, long axis degrees: 1.2, centre cm: 1.99}
strangers:
  aga_ros:
    right label %: 87.045
    strangers named %: 10.083
    calibration error: 0.058
    right label %, 95%: [84.018, 89.687]
    strangers named %, 95%: [6.998, 13.274]
strangers, share 0.3:
  aga_ros: {right label %: 94.5, strangers named %: 0.5, calibration error: 0.06}
swaps:
  aga_ros at 10 Hz: {named before the swap %: 100.0, most frames with the old name: 0, swaps with any: 0, swaps: 50}
  aga_ros at 2 Hz: {named before the swap %: 100.0, most frames with the old name: 0, swaps with any: 0, swaps: 50}
swaps, share 0.1:
  aga_ros at 10 Hz: {named before the swap %: 100.0, most frames with the old name: 0, swaps with any: 0, swaps: 5}
  aga_ros at 2 Hz: {named before the swap %: 100.0, most frames with the old name: 0, swaps with any: 0, swaps: 5}
synthesis:
  the source: {log range off target: 0.57, roll off target: 45, elevation off target: 18}
  synthetic: {log range off target: 0.28, roll off target: 28, elevation off target: 17, 'nearer than the source, features %': 86}
  synthetic, asked for no change: {'nearer than the source, features %': 84}
synthesis, share 0.1:
  synthetic: {'nearer than the source, features %': 92.1, elevation off target: 19.4, roll off target: 28.9, log range off target: 0.26}
tours:
  aga_ros:
    entries' precision %: 85.714
    entries' recall %: 92.958
    changes right in 2 s %: 86.842
    hidden marked gone %: 3.774
    second lap named %: 85.554
    second lap false labels: 166
    entries' precision %, 95%: [76.203, 91.832]
    entries' recall %, 95%: [84.551, 96.955]
    changes right in 2 s %, 95%: [72.673, 94.246]
    hidden marked gone %, 95%: [1.041, 12.754]
  no map: {second lap named %: 84.682, second lap false labels: 161}
tours, share 0.25:
  aga_ros:
    entries' precision %: 76.19
    entries' recall %: 88.889
    changes right in 2 s %: 88.889
    hidden marked gone %: 7.143
    second lap named %: 87.5
    second lap false labels: 57
    entries' precision %, 95%: [54.909, 89.372]
    entries' recall %, 95%: [67.2, 96.898]
    changes right in 2 s %, 95%: [56.5, 98.011]
    hidden marked gone %, 95%: [1.272, 31.469]
toys:
  aga_ros:
    right nearest %: 100.0
    right label %: 96.0
    strangers named %: 0.0
    right nearest %, 95%: [95.128, 100.0]
    right label %, 95%: [88.887, 98.63]
    strangers named %, 95%: [0.0, 4.872]
  SIFT and homography: {right nearest %: 0, right label %: 0, strangers named %: 0}
  DINOv2-S: {right nearest %: 97.3}
tracking:
  aga_ros: {IDF1: 89.721, right label %: 99.689}
tracking, share 0.15:
  aga_ros: {IDF1: 99.8, right label %: 100}
twins:
  aga_ros: {both found %: 83.333, false a scene: 0.05}
twins, share 0.25:
  aga_ros: {both found %: 93.3, false a scene: 0}
unusual:
  aga_ros:
    count: 113
    right %: 98.2
    right %, 95%: [93.8, 99.5]
  stained: {with a report %: 66}
  unchanged: {with a report %: 0.4}
unusual, share 0.15:
  aga_ros: {right %: 100}
  stained: {with a report %: 42.1}
  unchanged: {with a report %: 0}
viewpoint:
  elevation, scans: {regressor: 10.7, constant: 17.1, answered %: 26}
  elevation, LM-O: {regressor: 12.1, constant: 13.8, answered %: 32}
  roll, COIL turned: {regressor: 43, constant: 86, answered %: 100}
  roll, scans: {regressor: 31, constant: 34, answered %: 100}
  range, scans: {regressor: 0.14, constant: 0.44, answered %: 100}
viewpoint, share 0.1:
  elevation, scans: {regressor: 9.6, answered %: 25.926}
  elevation, LM-O: {regressor: 9.9, answered %: 28.125}
  roll, scans: {regressor: 32.4}
  roll, COIL turned: {regressor: 65.9}
  range, scans: {regressor: 0.13}
words:
  aga_ros:
    top-1 %: 98.1
    top-1 %, 95%: [89.9, 99.7]
    right label %: 92.3
    wrong label %: 1.9
  aga_ros, best detection:
    top-1 %: 90.4
    top-1 %, 95%: [79.4, 95.8]
    right label %: 80.8
    wrong label %: 7.7
  no noun:
    top-1 %: 98.1
    top-1 %, 95%: [89.9, 99.7]
    right label %: 34.6
    wrong label %: 1.9
  no noun, best detection:
    top-1 %: 84.6
    top-1 %, 95%: [72.5, 92.0]
    right label %: 55.8
    wrong label %: 1.9
words, share 0.2:
  aga_ros: {top-1 %: 100, right label %: 100}
  no noun: {top-1 %: 100}
  aga_ros, best detection: {top-1 %: 100}
