# What each protocol gives on its slice, at default settings. A figure may get worse by 3 points:
# 3 in percent or degrees, 0.03 on a scale to 1, or 0.3 cm. A count may not get worse.
conveyor:
  share: 1
  percent: {aga_ros: {found %: 100, depth within 5%: 100}}
  count: {aga_ros: {track ids: 1, false labels: 0}}
search:
  share: 0.15
  percent: {aga_ros: {F1: 66.4, precision: 74.1, recall: 60.2}}
  error: {aga_ros: {ghosts a frame: 0}}
search_synthesis:
  share: 0.15
  percent: {aga_ros: {AP: 54.4}}
twins:
  share: 0.25
  percent: {aga_ros: {both found %: 93.3}}
  error: {aga_ros: {false a scene: 0}}
discovery:
  share: 0.25
  percent: {aga_ros: {F1: 92.7}}
click:
  share: 0.08
  fraction: {aga_ros: {mean IoU: 0.81}, aga_ros without depth: {mean IoU: 0.71}}
held:
  share: 0.25
  fraction: {aga_ros: {mean IoU: 0.81}, aga_ros with no prompt: {mean IoU: 0.91}}
depth:
  share: 1
  percent: {aga_ros: {within 3%: 88.4}}
  percent error: {aga_ros: {no answer: 7.6, over 10% off: 1}}
solids:
  share: 0.15
  percent: {aga_ros: {located %: 84.9, in 95% ellipsoid %: 88.9}}
  percent error: {aga_ros: {size %: 14.9, long axis degrees: 1.2}}
  centimetres: {aga_ros: {centre cm: 1.99}}
shelf:
  share: 1
  percent: {aga_ros: {found %: 85.7, placed %: 80.4, upright %: 100, pose right %: 71.4}}
  percent error: {aga_ros: {pose wrong %: 0}}
  centimetres: {aga_ros: {"spread cm, median": 0.81, "spread cm, 95th percentile": 3.44}}
  count: {aga_ros: {false labels: 1}}
kitchen:
  share: 1
  percent: {aga_ros: {found %: 94.5, placed %: 94.5, upright %: 100, pose right %: 93}}
  percent error: {aga_ros: {pose wrong %: 0}}
  centimetres: {aga_ros: {"spread cm, median": 1.02, "spread cm, 95th percentile": 2.55}}
  count: {aga_ros: {false labels: 0}}
pose:
  share: 0.15
  percent: {aga_ros: {pose right %: 60}}
  percent error: {aga_ros: {pose wrong %: 0, median degrees: 1.2}}
pose_turned:
  share: 0.15
  percent: {aga_ros: {pose right %: 40}}
  percent error: {aga_ros: {pose wrong %: 0}}
tracking:
  share: 0.15
  percent: {aga_ros: {IDF1: 99.8, right label %: 100}}
handheld:
  share: 0.3
  percent: {aga_ros: {found %: 96.3}, aga_ros at 10 Hz: {found %: 100}}
  count: {aga_ros: {false frames: 0}, aga_ros at 10 Hz: {false frames: 0}}
coke:
  share: 1
  percent: {aga_ros: {found %: 13.9}, aga_ros at 10 Hz: {found %: 15.4}}
panning:
  share: 0.1
  percent: {aga_ros: {found %: 91.1}}
  fraction: {aga_ros: {mean IoU: 0.77}}
  percent error: {aga_ros: {false frames %: 0}}
swaps:
  share: 0.1
  count:
    aga_ros at 10 Hz: {most frames with the old name: 0}
    aga_ros at 2 Hz: {most frames with the old name: 0}
grocery:
  share: 0.15
  percent: {aga_ros: {right nearest %: 92.6, right label %: 37}}
  percent error: {aga_ros: {strangers named %: 18.5}}
toys:
  share: 0.5
  percent: {aga_ros: {right label %: 86.8}}
  percent error: {aga_ros: {strangers named %: 0}}
photos:
  share: 0.5
  percent: {aga_ros: {right nearest %: 100, right label %: 95.2}}
coil:
  share: 0.2
  percent: {aga_ros: {unchanged: 99.1, far: 99.1, rolled: 100, relit: 100}}
lmo:
  share: 0.12
  percent: {aga_ros: {unchanged: 95.6}}
strangers:
  share: 0.3
  percent: {aga_ros: {right label %: 94.5}}
  percent error: {aga_ros: {strangers named %: 0.5}}
  error: {aga_ros: {calibration error: 0.06}}
galleries:
  share: 0.1
  percent:
    1 enrolled: {right label %: 96.4}
    10 enrolled: {right label %: 93.2}
    100 enrolled: {right label %: 90.9}
  percent error: {10 enrolled: {strangers named %: 0}, 100 enrolled: {strangers named %: 0}}
viewpoint:
  share: 0.1
  percent error:
    elevation, scans: {regressor: 9.6}
    elevation, LM-O: {regressor: 9.9}
    roll, scans: {regressor: 32.4}
    roll, COIL turned: {regressor: 65.9}
  error: {"range, scans": {regressor: 0.13}}
estimated:
  share: 0.5
  percent error: {aga_ros: {median error %: 5.7, 90th percentile error %: 27.1}}
synthesis:
  share: 0.1
  percent: {synthetic: {"nearer than the source, features %": 92.1}}
  percent error: {synthetic: {elevation off target: 19.4, roll off target: 28.9}}
  error: {synthetic: {log range off target: 0.26}}
attributes:
  share: 0.1
  percent:
    aga_ros: {"true, stated %": 72.6, "false, not stated %": 96.3}
    describe: {"true, stated %": 81.5, "false, not stated %": 97.6}
  fraction: {aga_ros: {colour: 0.99, shape: 0.95, material: 0.94, parts: 0.93}}
words:
  share: 0.2
  percent:
    aga_ros: {top-1 %: 100, right label %: 100}
    no noun: {top-1 %: 100}
    "aga_ros, best detection": {top-1 %: 100}
phrases:
  share: 0.3
  percent: {aga_ros: {best answer right %: 66.7}}
  percent error: {aga_ros: {"absent, found %": 0}}
unusual:
  share: 0.15
  percent: {aga_ros: {right %: 100}, stained: {with a report %: 42.1}}
  percent error: {unchanged: {with a report %: 0}}
ranking:
  share: 0.25
  percent:
    aga_ros: {elongated: 96.1, textured: 96.9, shiny: 75.8, boxy: 99}
    "aga_ros, COIL": {textured: 98.4, shiny: 90.6, boxy: 100}
musl:
  share: 0.2
  percent: {"known: MuSL": {K = 1: 56.6, K = 3: 63.4}}
matchers:
  share: 0.1
  percent: {musl: {COIL top-1 %: 100, LM-O top-1 %: 94.3}}
