import java.util.function.LongUnaryOperator;

/** Does little but call, so that samples fall in prologues, epilogues, stubs and adapters. */
public class Calls {
    static final LongUnaryOperator[] STEPS = {new Add(), new Copy(), new Clock(), new Slow()};
    static volatile long sink;

    static class Add implements LongUnaryOperator {
        public long applyAsLong(long x) {
            return leaf(x);
        }
    }

    static class Copy implements LongUnaryOperator {
        final byte[] bytes = new byte[256];

        public long applyAsLong(long x) {
            System.arraycopy(bytes, 0, bytes, 128, (int) x & 127);
            return x + 1;
        }
    }

    static class Clock implements LongUnaryOperator {
        public long applyAsLong(long x) {
            return x + System.nanoTime();
        }
    }

    static class Slow implements LongUnaryOperator {
        public long applyAsLong(long x) {
            return interpreted(x, 1, 2, 3, 4, 5, 6, 7);
        }
    }

    static long leaf(long x) {
        return x + 3;
    }

    /** The caller keeps this from being compiled. */
    static long interpreted(long x, int a, int b, int c, int d, int e, int f, int g) {
        long local = x + g;
        return leaf(local);
    }

    static long round(long x) {
        for (LongUnaryOperator step : STEPS)
            x = step.applyAsLong(x);
        return x;
    }

    public static void main(String[] args) {
        for (long count = 0;; count++) {
            sink = round(sink);
            if (count == 1000000)
                System.out.println("ready");
        }
    }
}
