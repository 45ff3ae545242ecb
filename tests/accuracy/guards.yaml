# Which figures of measured.yaml are guarded, by kind and by method. test_figures.py says how much
# each kind may get worse. A protocol runs on its whole set, unless it has a `share`. An `optional`
# one runs only with AGA_ALL_GUARDS=1.

# Whole sets, whose figures are those of the manual.
demo:
  percent: {aga_ros: [found %], "aga_ros, one detect": [found %]}
  cost: {aga_ros: &cost [network calls, megapixels], "aga_ros, one detect": *cost}
conveyor:
  percent: {aga_ros: [found %, depth within 5%]}
  count: {aga_ros: [reference frames]}
  error count: {aga_ros: [track ids, false labels]}
  cost: {aga_ros: *cost}
handheld:
  percent: {aga_ros: [found %], aga_ros at 10 Hz: [found %]}
  error count: {aga_ros: [false frames], aga_ros at 10 Hz: [false frames]}
  cost: {aga_ros: *cost, aga_ros at 10 Hz: *cost}
coke:
  percent: {aga_ros: [found %], aga_ros at 10 Hz: [found %]}
  error count: {aga_ros: [false frames], aga_ros at 10 Hz: [false frames]}
shelf: &posed
  percent: {aga_ros: [found %, placed %, upright %, pose right %]}
  percent error: {aga_ros: [pose wrong %]}
  centimetres: {aga_ros: ["spread cm, median", "spread cm, 95th percentile"]}
  error count: {aga_ros: [false labels]}
  cost: {aga_ros: *cost}
kitchen: *posed
cabinet:
  percent:
    aga_ros, by detect: [found %, placed %, upright %, pose right %]
    aga_ros, by track: [found %, placed %, upright %, pose right %]
  percent error: {"aga_ros, by detect": [pose wrong %], "aga_ros, by track": [pose wrong %]}
  error count: {"aga_ros, by detect": [false labels], "aga_ros, by track": [false labels]}
map_scenes:
  percent: {kitchen: [one entry within 5 cm %], shelf: [one entry within 5 cm %]}
depth:
  percent: {aga_ros: [within 3%]}
  percent error: {aga_ros: [no answer, over 10% off]}
photos:
  percent: {aga_ros: [right nearest %, right label %]}
toys:
  percent: {aga_ros: [right label %]}
  percent error: {aga_ros: [strangers named %]}

# Slices of the sets that take too long whole.
search:
  share: 0.15
  percent: {aga_ros: [F1, precision, recall]}
  error: {aga_ros: [ghosts a frame]}
twins:
  share: 0.25
  percent: {aga_ros: [both found %]}
  error: {aga_ros: [false a scene]}
discovery:
  share: 0.25
  percent: {aga_ros: [F1]}
click:
  share: 0.08
  fraction: {aga_ros: [mean IoU], aga_ros without depth: [mean IoU]}
held:
  share: 0.25
  fraction: {aga_ros: [mean IoU], aga_ros with no prompt: [mean IoU]}
solids:
  share: 0.15
  percent: {aga_ros: [located %, in 95% ellipsoid %]}
  percent error: {aga_ros: [size %, long axis degrees]}
  centimetres: {aga_ros: [centre cm]}
pose:
  share: 0.15
  percent: {aga_ros: [pose right %]}
  percent error: {aga_ros: [pose wrong %, median degrees]}
pose_turned:
  share: 0.15
  percent: {aga_ros: [pose right %]}
  percent error: {aga_ros: [pose wrong %]}
pose_plain:
  share: 0.15
  percent: {aga_ros: ["right, of those named %"]}
  percent error: {aga_ros: [sure and wrong %, wrong beyond its symmetries %]}
tracking:
  share: 0.15
  percent: {aga_ros: [IDF1, right label %]}
panning:
  share: 0.1
  percent: {aga_ros: [found %]}
  fraction: {aga_ros: [mean IoU]}
  percent error: {aga_ros: [false frames %]}
tours:
  share: 0.25
  percent:
    aga_ros: [entries' precision %, entries' recall %, changes right in 2 s %, second lap named %]
  percent error: {aga_ros: [hidden marked gone %]}
swaps:
  share: 0.1
  percent:
    aga_ros at 10 Hz: [named before the swap %]
    aga_ros at 2 Hz: [named before the swap %]
  error count:
    aga_ros at 10 Hz: [most frames with the old name]
    aga_ros at 2 Hz: [most frames with the old name]
grocery:
  share: 0.15
  percent: {aga_ros: [right nearest %, right label %]}
  percent error: {aga_ros: [strangers named %]}
coil:
  share: 0.2
  percent: {aga_ros: [unchanged, far, rolled, relit]}
lmo:
  share: 0.12
  percent: {aga_ros: [unchanged]}
strangers:
  share: 0.3
  percent: {aga_ros: [right label %]}
  percent error: {aga_ros: [strangers named %]}
  error: {aga_ros: [calibration error]}
attributes:
  share: 0.1
  percent:
    aga_ros: ["true, stated %", "false, not stated %"]
    describe: ["true, stated %", "false, not stated %"]
  fraction: {aga_ros: [colour, shape, material, parts]}
words:
  share: 0.2
  percent:
    aga_ros: [top-1 %, right label %]
    no noun: [top-1 %]
    aga_ros, best detection: [top-1 %]
phrases:
  share: 0.3
  percent: {aga_ros: [best answer right %]}
  percent error: {aga_ros: ["absent, found %"]}

# Side features that seldom change, and variants of the protocols above.
harsh:
  optional: true
  share: 0.1
  percent: {aga_ros: [right label %]}
  percent error: {aga_ros: [strangers named %]}
grocery_photo:
  optional: true
  share: 0.15
  percent: {aga_ros: [right nearest %, right label %]}
  percent error: {aga_ros: [strangers named %]}
more_views:
  optional: true
  share: 0.1
  percent: {"aga_ros, 1 view": [F1], "aga_ros, 6 views": [F1, precision, recall]}
  error: {"aga_ros, 6 views": [ghosts a frame]}
galleries:
  optional: true
  share: 0.1
  percent: {1 enrolled: [right label %], 10 enrolled: [right label %], 100 enrolled: [right label %]}
  percent error: {10 enrolled: [strangers named %], 100 enrolled: [strangers named %]}
viewpoint:
  optional: true
  share: 0.1
  percent: {"elevation, scans": [answered %], "elevation, LM-O": [answered %]}
  percent error:
    elevation, scans: [regressor]
    elevation, LM-O: [regressor]
    roll, scans: [regressor]
    roll, COIL turned: [regressor]
  error: {"range, scans": [regressor]}
estimated:
  optional: true
  share: 0.5
  percent: {aga_ros: [answered %]}
  percent error: {aga_ros: [median error %, 90th percentile error %]}
synthesis:
  optional: true
  share: 0.1
  percent: {synthetic: ["nearer than the source, features %"]}
  percent error: {synthetic: [elevation off target, roll off target]}
  error: {synthetic: [log range off target]}
unusual:
  optional: true
  share: 0.15
  percent: {aga_ros: [right %], stained: [with a report %]}
  percent error: {unchanged: [with a report %]}
ranking:
  optional: true
  share: 0.25
  percent:
    aga_ros: [elongated, textured, shiny, boxy]
    aga_ros, COIL: [textured, shiny, boxy]
musl:
  optional: true
  share: 0.2
  percent: {"known: MuSL": [K = 1, K = 3]}
matchers:
  optional: true
  share: 0.1
  percent: {musl: [COIL top-1 %, LM-O top-1 %]}
