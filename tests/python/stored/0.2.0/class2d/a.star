data_optics
loop_
_rlnOpticsGroup
_rlnVoltage
_rlnSphericalAberration
_rlnAmplitudeContrast
_rlnImagePixelSize
_rlnImageSize
1 300 2.7 0.1 4 16
data_particles
loop_
_rlnImageName
_rlnOpticsGroup
_rlnDefocusU
_rlnDefocusV
_rlnDefocusAngle
1@a.mrcs 1 9001 9001 0
2@a.mrcs 1 9002 9002 0
3@a.mrcs 1 9003 9003 0
4@a.mrcs 1 9004 9004 0
5@a.mrcs 1 9005 9005 0
6@a.mrcs 1 9006 9006 0
7@a.mrcs 1 9007 9007 0
8@a.mrcs 1 9008 9008 0
9@a.mrcs 1 9009 9009 0
10@a.mrcs 1 9010 9010 0
11@a.mrcs 1 9011 9011 0
12@a.mrcs 1 9012 9012 0
13@a.mrcs 1 9013 9013 0
14@a.mrcs 1 9014 9014 0
15@a.mrcs 1 9015 9015 0
16@a.mrcs 1 9016 9016 0
17@a.mrcs 1 9017 9017 0
18@a.mrcs 1 9018 9018 0
19@a.mrcs 1 9019 9019 0
20@a.mrcs 1 9020 9020 0
21@a.mrcs 1 9021 9021 0
22@a.mrcs 1 9022 9022 0
23@a.mrcs 1 9023 9023 0
24@a.mrcs 1 9024 9024 0
25@a.mrcs 1 9025 9025 0
26@a.mrcs 1 9026 9026 0
27@a.mrcs 1 9027 9027 0
28@a.mrcs 1 9028 9028 0
29@a.mrcs 1 9029 9029 0
30@a.mrcs 1 9030 9030 0
31@a.mrcs 1 9031 9031 0
32@a.mrcs 1 9032 9032 0
33@a.mrcs 1 9033 9033 0
34@a.mrcs 1 9034 9034 0
35@a.mrcs 1 9035 9035 0
36@a.mrcs 1 9036 9036 0
37@a.mrcs 1 9037 9037 0
38@a.mrcs 1 9038 9038 0
39@a.mrcs 1 9039 9039 0
40@a.mrcs 1 9040 9040 0
41@a.mrcs 1 9041 9041 0
42@a.mrcs 1 9042 9042 0
43@a.mrcs 1 9043 9043 0
44@a.mrcs 1 9044 9044 0
45@a.mrcs 1 9045 9045 0
46@a.mrcs 1 9046 9046 0
47@a.mrcs 1 9047 9047 0
48@a.mrcs 1 9048 9048 0
