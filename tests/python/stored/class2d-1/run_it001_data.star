
# version 30001

data_optics

loop_
_rlnOpticsGroupName #1
_rlnOpticsGroup #2
_rlnImagePixelSize #3
_rlnImageSize #4
_rlnImageDimensionality #5
opticsGroup1 1 4 12 2

# version 30001

data_particles

loop_
_rlnImageName #1
_rlnOpticsGroup #2
_rlnGroupNumber #3
_rlnAngleRot #4
_rlnAngleTilt #5
_rlnAnglePsi #6
_rlnOriginXAngst #7
_rlnOriginYAngst #8
_rlnClassNumber #9
_rlnNormCorrection #10
_rlnLogLikeliContribution #11
_rlnMaxValueProbDistribution #12
_rlnNrOfSignificantSamples #13
1@images.mrcs 1 1 0.0 0.0 -154.19838 1.2010853 1.2010853 2 0.8982684 173.24268 0.022645824 150
2@images.mrcs 1 1 0.0 0.0 121.80163 1.2010853 1.2010853 2 1.0076684 161.9944 0.015196863 121
3@images.mrcs 1 1 0.0 0.0 -28.198372 1.2010853 1.2010853 1 0.80854934 198.43582 0.009133088 208
4@images.mrcs 1 1 0.0 0.0 -136.19838 1.2010853 -2.798915 2 0.9212575 172.30298 0.016076187 174
5@images.mrcs 1 1 0.0 0.0 25.801628 1.2010853 1.2010853 2 1.0136908 149.85538 0.020447074 174
6@images.mrcs 1 1 0.0 0.0 -16.198372 1.2010853 -2.798915 1 0.78195083 209.33945 0.011804369 174
