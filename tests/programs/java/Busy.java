/** Spends 70% of its time in heavy() and 30% in light(). The caller keeps both from being inlined. */
public class Busy {
    static volatile long sink = 1;

    static long heavy(long x, int rounds) {
        for (int i = 0; i < rounds; i++)
            x = (x ^ x >>> 29) * 0x5851f42d4c957f2dL;
        return x;
    }

    static long light(long x, int rounds) {
        for (int i = 0; i < rounds; i++)
            x = (x ^ x >>> 29) * 0x5851f42d4c957f2dL;
        return x;
    }

    public static void main(String[] args) {
        for (long round = 0;; round++) {
            sink = light(heavy(sink, 7000), 3000);
            if (round == 10000)
                System.out.println("ready");
        }
    }
}
